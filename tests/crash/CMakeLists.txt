if(NOT CMOCKA_FOUND)
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(crash_disk STATIC disk.c faults.c journal.c ../unit/unit.c)
target_include_directories(crash_disk PUBLIC ../unit)
target_link_libraries(crash_disk PUBLIC crocket_store PkgConfig::CMOCKA)

add_executable(crash_test crash_test.c ledger.c life.c oracle.c workload.c)
add_executable(copy_crash_test crash_test.c ledger.c life.c copy_workload.c)
add_executable(disk_tool disk_tool.c)
add_executable(faulty_broker faulty_broker.c)
target_link_libraries(crash_test PRIVATE crash_disk)
target_link_libraries(copy_crash_test PRIVATE crash_disk)
target_link_libraries(disk_tool PRIVATE crash_disk)
target_link_libraries(faulty_broker PRIVATE crash_disk crocket_broker)

# A process costs many times more under a sanitizer, so those builds take a sample.
if(CROCKET_SANITIZE)
  add_test(NAME crashes_lose_nothing COMMAND crash_test seeds 1001 60)
  add_test(NAME crashed_copies_catch_up COMMAND copy_crash_test seeds 1001 10)
  add_test(NAME failed_file_calls_lose_nothing COMMAND crash_test sweep 1 13)
else()
  add_test(NAME crashes_lose_nothing COMMAND crash_test seeds 1 500)
  add_test(NAME crashed_copies_catch_up COMMAND copy_crash_test seeds 1 60)
  foreach(first RANGE 1 4) # Together they fail every call.
    add_test(NAME failed_file_calls_lose_nothing_${first} COMMAND crash_test sweep ${first} 4)
  endforeach()
endif()
add_test(NAME crash_test_notices_a_missing_sync COMMAND crash_test unsynced 1 100)
set_tests_properties(crash_test_notices_a_missing_sync PROPERTIES
                     PASS_REGULAR_EXPRESSION "FAILED: the check: writer")
