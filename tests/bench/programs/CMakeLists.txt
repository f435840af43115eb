add_executable(bench_client bench_client.c)
target_link_libraries(bench_client PRIVATE Crocket::client)

add_executable(bench_ack bench_ack.c)
target_link_libraries(bench_ack PRIVATE crocket_common)

set_target_properties(bench_client bench_ack
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
