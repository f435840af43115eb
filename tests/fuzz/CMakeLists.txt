# fuzz_<name>.c becomes the program fuzz_<name>. With CROCKET_FUZZ it is a libFuzzer target. Without,
# it is a test that runs its seeds and the inputs in findings/<name>, each of which once failed.
option(CROCKET_FUZZ "Build tests/fuzz for libFuzzer; needs Clang and CROCKET_SANITIZE=address" OFF)

file(GLOB fixtures CONFIGURE_DEPENDS *.c)
list(FILTER fixtures EXCLUDE REGEX "/(fuzz_[^/]*|replay\\.c|mutate\\.c)$")
add_library(fuzz_fixtures STATIC EXCLUDE_FROM_ALL ${fixtures})

if(CROCKET_FUZZ)
  include(${PROJECT_SOURCE_DIR}/cmake/Fuzz.cmake)
  target_link_libraries(fuzz_fixtures PUBLIC crocket_fuzzed)
else()
  target_sources(fuzz_fixtures PRIVATE replay.c)
  target_link_libraries(fuzz_fixtures PUBLIC crocket_broker crocket_client)
endif()

file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} fuzz_*.c)
foreach(path ${targets})
  string(REGEX REPLACE "^fuzz_(.*)\\.c$" "\\1" name ${path})
  add_executable(fuzz_${name} ${path})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_fixtures)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  if(NOT CROCKET_FUZZ)
    file(GLOB findings CONFIGURE_DEPENDS findings/${name}/*)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${findings})
  endif()
endforeach()

if(CROCKET_FUZZ)
  foreach(name election recovery sink)
    target_sources(fuzz_${name} PRIVATE mutate.c)
  endforeach()
endif()
