# The target crocket_raft, and CROCKET_HAVE_RAFT if a usable libraft is behind it. The versions
# between 0.15 and 0.22 append an entry at every election, and Crocket keeps no Raft log.
add_library(crocket_raft INTERFACE)
set(CROCKET_HAVE_RAFT OFF)
pkg_check_modules(RAFT QUIET IMPORTED_TARGET raft)

if(NOT CROCKET_FAILOVER)
  message(STATUS "CROCKET_FAILOVER is off: mqbroker will refuse enableDLegerCommitLog")
elseif(NOT RAFT_FOUND)
  message(STATUS "libraft is missing: mqbroker will refuse enableDLegerCommitLog")
elseif(NOT RAFT_VERSION MATCHES "^0\\.15(\\.|$)" AND RAFT_VERSION VERSION_LESS 0.22)
  message(STATUS "libraft ${RAFT_VERSION} is neither 0.15 nor 0.22 or later: "
                 "mqbroker will refuse enableDLegerCommitLog")
else()
  message(STATUS "Automatic failover uses libraft ${RAFT_VERSION}")
  set(CROCKET_HAVE_RAFT ON)
  target_link_libraries(crocket_raft INTERFACE PkgConfig::RAFT)
  target_compile_definitions(crocket_raft INTERFACE CROCKET_HAVE_RAFT)
endif()
