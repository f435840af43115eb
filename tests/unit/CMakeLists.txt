if(NOT CMOCKA_FOUND)
  message(STATUS "cmocka is missing: unit tests are not built")
  return()
endif()

# <component>/test_<name>.c becomes the program test_<component>_<name>. It links that component
# and the other C files of its folder, which hold shared fixtures.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(path ${tests})
  string(REGEX REPLACE "^(.*)/test_(.*)\\.c$" "\\1" component ${path})
  string(REGEX REPLACE "^(.*)/test_(.*)\\.c$" "test_\\1_\\2" name ${path})
  if(NOT TARGET fixtures_${component})
    file(GLOB fixtures CONFIGURE_DEPENDS ${component}/*.c)
    list(FILTER fixtures EXCLUDE REGEX "/test_[^/]*$")
    add_library(fixtures_${component} STATIC unit.c ${fixtures})
    target_include_directories(fixtures_${component} PUBLIC .)
    target_link_libraries(fixtures_${component} PUBLIC crocket_${component} PkgConfig::CMOCKA)
  endif()
  add_executable(${name} ${path})
  target_link_libraries(${name} PRIVATE fixtures_${component})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

target_compile_definitions(test_client_options
                           PRIVATE MANUAL="${PROJECT_SOURCE_DIR}/docs/libcrocket.md")
