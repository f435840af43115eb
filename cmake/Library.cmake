# libcrocket, shared and static. Both are made of one object: the client component and what it needs
# of the common one, as compiled for the programs, with every name but the public API's made local.
set_target_properties(crocket_common crocket_client PROPERTIES
                      POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(crocket_client PUBLIC include)

set(library_object ${PROJECT_BINARY_DIR}/crocket.o)
separate_arguments(merge_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(APPEND merge_flags -flinker-output=nolto-rel) # objcopy can't edit the names in bytecode.
endif()
add_custom_command(
  OUTPUT ${library_object}
  COMMAND ${CMAKE_C_COMPILER} ${merge_flags} -r -nostdlib -o ${library_object}.merged
          -Wl,--force-group-allocation -Wl,--whole-archive $<TARGET_FILE:crocket_client>
          -Wl,--no-whole-archive $<TARGET_FILE:crocket_common>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${library_object}.merged ${library_object}
  BYPRODUCTS ${library_object}.merged
  DEPENDS crocket_client crocket_common
  VERBATIM)
add_custom_target(crocket_object DEPENDS ${library_object}) # Or make would race to build it twice.

function(crocket_library target kind exported_name)
  add_library(${target} ${kind} ${library_object})
  add_library(Crocket::${exported_name} ALIAS ${target})
  add_dependencies(${target} crocket_object)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME crocket EXPORT_NAME ${exported_name} LINKER_LANGUAGE C
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

crocket_library(crocket_shared SHARED client)
crocket_library(crocket_static STATIC client_static)

# The soname changes only if a program built against an earlier release would break.
set_target_properties(crocket_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# It stays loaded after dlclose, since a slow name look-up can outlive its handle.
target_link_options(crocket_shared PRIVATE LINKER:--as-needed,-z,nodelete)
get_target_property(common_libraries crocket_common LINK_LIBRARIES)
target_link_libraries(crocket_shared PRIVATE ${common_libraries})

# Plain flags, so that the installed packages need no other package's files.
set(static_dependencies ${UV_LDFLAGS} ${LZ4_LDFLAGS} ${ZSTD_LDFLAGS} ${ISAL_LDFLAGS}
                        ${SSL_LDFLAGS} ${CRYPTO_LDFLAGS} -lz -pthread)
target_link_libraries(crocket_static INTERFACE ${static_dependencies})
