cmake_minimum_required(VERSION 3.18)
project(Crocket VERSION 0.1.0 LANGUAGES C)

option(CROCKET_WERROR "Treat compiler warnings as errors" OFF)
option(CROCKET_FAILOVER "Build automatic failover, if a usable libraft is found" ON)
set(CROCKET_SANITIZE "" CACHE STRING "Build with sanitizers: address (includes undefined) or thread")

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Components.cmake)

# A component can include only itself and the components that it lists here.
crocket_component(common PkgConfig::UV Threads::Threads crocket_checksum
                  ZLIB::ZLIB PkgConfig::LZ4 PkgConfig::ZSTD PkgConfig::SSL PkgConfig::CRYPTO)
crocket_component(store crocket_common)
crocket_component(access crocket_common PkgConfig::YAML PkgConfig::CRYPTO)
crocket_component(http crocket_common PkgConfig::MICROHTTPD)
crocket_component(client crocket_common)
crocket_component(admin crocket_client PkgConfig::YAML)
crocket_component(namesrv crocket_http crocket_access)
crocket_component(broker crocket_store crocket_http crocket_access PkgConfig::CRYPTO crocket_raft)
crocket_component(console crocket_admin crocket_http PkgConfig::CRYPTO)
crocket_component(filtersrv crocket_common PkgConfig::LUA)

crocket_program(mqnamesrv src/namesrv/main.c crocket_namesrv crocket_console)
crocket_program(mqbroker src/broker/main.c crocket_broker)
crocket_program(mqfiltersrv src/filtersrv/main.c crocket_filtersrv)
crocket_program(mqadmin tools/mqadmin/*.c crocket_admin crocket_broker)
crocket_program(mqbench tools/mqbench/*.c crocket_admin)
configure_file(tools/mqshutdown ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mqshutdown COPYONLY)

include(cmake/Console.cmake)
include(cmake/Library.cmake)
include(cmake/Install.cmake)
include(cmake/Package.cmake)

enable_testing()
add_subdirectory(tests/unit)
add_subdirectory(tests/bench/programs)
add_subdirectory(tests/crash)
add_subdirectory(tests/simulation)
add_subdirectory(tests/interop/drivers/c)
add_subdirectory(tests/interop/drivers/sql)
add_subdirectory(tests/fuzz)
