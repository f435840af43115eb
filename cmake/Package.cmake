# What an installation has beside the programs (manuals, completion, sample settings and systemd
# units), and the .deb that "cpack" makes of it all.
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(generated ${PROJECT_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${generated})

install(DIRECTORY conf/ DESTINATION ${CMAKE_INSTALL_DATADIR}/crocket/conf COMPONENT programs)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/crocket COMPONENT programs)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/crocket COMPONENT programs)

function(crocket_unit name title order reach)
  set(service_calls "@system-service")
  configure_file(${packaging}/systemd/unit.service.in ${generated}/crocket-${name}.service @ONLY)
  install(FILES ${generated}/crocket-${name}.service DESTINATION lib/systemd/system
          COMPONENT programs)
endfunction()

set(online "Wants=network-online.target\nAfter=network-online.target")
set(networked "RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK")
crocket_unit(namesrv "NameServer" ${online} ${networked})
crocket_unit(broker "broker" "${online} crocket-namesrv.service" ${networked})
crocket_unit(filtersrv "filter script server" "Before=crocket-broker.service"
  "RestrictAddressFamilies=AF_UNIX\nPrivateNetwork=yes\n\
InaccessiblePaths=-/var/lib/crocket/store -/etc/crocket/broker.conf -/etc/crocket/namesrv.conf")
install(FILES ${packaging}/systemd/crocket.conf DESTINATION lib/sysusers.d COMPONENT programs)

function(crocket_man_page program summary)
  set(path ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program})
  add_custom_command(OUTPUT ${generated}/${program}.1
    COMMAND ${CMAKE_COMMAND} -Dpath=${path} "-Dsummary=${summary}" -Dversion=${PROJECT_VERSION}
            -Doutput=${generated}/${program}.1 -P ${packaging}/man/from_help.cmake
    DEPENDS ${path} ${packaging}/man/from_help.cmake ${packaging}/man/page.1.in VERBATIM)
  set(pages ${pages} ${generated}/${program}.1 PARENT_SCOPE)
endfunction()

# These come from running the programs that were just built.
if(NOT CMAKE_CROSSCOMPILING AND NOT CROCKET_SANITIZE)
  set(pages ${generated}/mqadmin.1)
  add_custom_command(OUTPUT ${generated}/mqadmin.1 ${generated}/mqadmin.bash
    COMMAND mqadmin help --man > ${generated}/mqadmin.1
    COMMAND mqadmin completion > ${generated}/mqadmin.bash
    DEPENDS mqadmin VERBATIM)
  crocket_man_page(mqnamesrv "NameServer for RocketMQ clients, with a web console")
  crocket_man_page(mqbroker "message broker for RocketMQ clients")
  crocket_man_page(mqfiltersrv "run the filter scripts of a broker")
  crocket_man_page(mqbench "measure a broker")
  crocket_man_page(mqshutdown "stop daemons and wait for them")
  add_custom_target(manuals ALL DEPENDS ${pages})
  add_dependencies(manuals mqnamesrv mqbroker mqfiltersrv mqbench)
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT programs)
  install(FILES ${generated}/mqadmin.bash RENAME mqadmin
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT programs)
endif()

# Only the .deb has these, since dpkg keeps an operator's edits and "cmake --install" would not.
install(FILES conf/broker.conf conf/namesrv.conf conf/filtersrv.conf DESTINATION /etc/crocket
        COMPONENT settings EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME crocket)
set(CPACK_PACKAGE_CONTACT "Crocket maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "drop-in replacement for Apache RocketMQ's servers")
set(CPACK_PACKAGE_DESCRIPTION "The NameServer, broker, admin tool, benchmark and C client library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL programs client settings)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${packaging}/debian/*)
include(CPack)
