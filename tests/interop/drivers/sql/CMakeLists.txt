add_executable(sql_tool sql_tool.c)
target_link_libraries(sql_tool PRIVATE crocket_broker)
set_target_properties(sql_tool PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
