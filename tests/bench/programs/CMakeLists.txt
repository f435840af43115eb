add_executable(bench_client bench_client.c)
target_link_libraries(bench_client PRIVATE Crocket::client)
set_target_properties(bench_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
