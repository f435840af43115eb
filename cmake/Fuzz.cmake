# The library crocket_fuzzed: the sources that tests/fuzz reaches, instrumented for libFuzzer. They
# are a third of the whole, so listing them keeps the build short.
if(NOT CMAKE_C_COMPILER_ID MATCHES "Clang" OR NOT CROCKET_SANITIZE STREQUAL "address")
  message(FATAL_ERROR "CROCKET_FUZZ needs Clang and CROCKET_SANITIZE=address; tools/fuzz sets both")
endif()

set(patterns
  common/*.c
  store/*.c access/*.c
  broker/failover/e*.c broker/failover/member*.c broker/failover/messages.c
  broker/filter/sql/*.c
  broker/replication/bell.c broker/replication/classic_stream.c broker/replication/group_sink.c
  broker/replication/handshake.c broker/replication/link.c broker/replication/sink.c
  broker/replication/wire.c broker/replication/admission*.c broker/replication/seal.c broker/replication/users_copy.c
  client/call.c client/pull.c client/remoting.c client/route.c client/send.c client/pop/handle.c
  client/core/layout.c client/core/message*.c client/core/namespace.c client/core/status.c
  client/core/topic_route.c
)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/src/)
file(GLOB_RECURSE fuzzed CONFIGURE_DEPENDS ${patterns})
add_library(crocket_fuzzed STATIC ${fuzzed})

get_target_property(libraries crocket_common LINK_LIBRARIES)
target_link_libraries(crocket_fuzzed PUBLIC ${libraries} PkgConfig::YAML crocket_raft m)
target_include_directories(crocket_fuzzed PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(crocket_fuzzed PUBLIC -fsanitize=fuzzer-no-link)
target_link_options(crocket_fuzzed PUBLIC -fsanitize=fuzzer)
