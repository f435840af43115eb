file(GLOB files CONFIGURE_DEPENDS *.c)
add_executable(c_driver ${files})
target_link_libraries(c_driver PRIVATE Crocket::client crocket_common)
set_target_properties(c_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
