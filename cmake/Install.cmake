# Two components: "programs", and "client", which is libcrocket with its pkg-config and CMake
# packages. The packages find their files from their own place, so a prefix can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS mqnamesrv mqbroker mqfiltersrv mqadmin mqbench COMPONENT programs)
install(PROGRAMS tools/mqshutdown TYPE BIN COMPONENT programs)

install(TARGETS crocket_shared crocket_static EXPORT Crocket
        LIBRARY COMPONENT client ARCHIVE COMPONENT client
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/crocket TYPE INCLUDE COMPONENT client)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Crocket)
install(EXPORT Crocket FILE CrocketConfig.cmake NAMESPACE Crocket::
        DESTINATION ${package_dir} COMPONENT client)
write_basic_package_version_file(CrocketConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/CrocketConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT client)

set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_includedir ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_dependencies " " pc_private_libs)
configure_file(${CMAKE_CURRENT_LIST_DIR}/crocket.pc.in crocket.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/crocket.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT client)
