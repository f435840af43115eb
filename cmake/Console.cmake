# Compiles the console's pages into it, so that mqnamesrv needs no files at run time.
set(console_assets ${PROJECT_SOURCE_DIR}/src/console/assets)
set(console_table ${PROJECT_BINARY_DIR}/generated/console_assets.c)
file(GLOB_RECURSE console_files CONFIGURE_DEPENDS
     ${console_assets}/*.html ${console_assets}/*.css ${console_assets}/*.js ${console_assets}/*.svg)
add_custom_command(
  OUTPUT ${console_table}
  COMMAND ${CMAKE_COMMAND} -DROOT=${console_assets} "-DFILES=${console_files}"
          -DOUTPUT=${console_table} -P ${CMAKE_CURRENT_LIST_DIR}/EmbedAssets.cmake
  DEPENDS ${console_files} ${CMAKE_CURRENT_LIST_DIR}/EmbedAssets.cmake
  VERBATIM)
target_sources(crocket_console PRIVATE ${console_table})
