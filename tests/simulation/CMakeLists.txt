if(NOT CROCKET_HAVE_RAFT)
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(failover_simulation audit.c disk.c faults.c host.c main.c network.c node.c oracle.c
                                   run.c stream.c timeline.c)
target_link_libraries(failover_simulation PRIVATE crocket_broker)
target_link_options(failover_simulation PRIVATE
                    LINKER:--wrap=core_abort,--wrap=log_write,--wrap=position_compare)

if(CROCKET_SANITIZE STREQUAL "address")
  add_test(NAME simulated_groups_lose_nothing COMMAND failover_simulation seeds 100001 200)
elseif(NOT CROCKET_SANITIZE) # It has one thread.
  add_test(NAME simulated_groups_lose_nothing COMMAND failover_simulation seeds 1 3000)
  foreach(weakness fencing truncation selection promise suspicion sync reading minority)
    add_test(NAME simulation_notices_weak_${weakness}
             COMMAND failover_simulation ${weakness} 1 20000)
  endforeach()
endif()
