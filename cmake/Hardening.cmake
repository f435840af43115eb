# What makes a memory fault harder to exploit. The sanitizers check the same things more closely.
include(CheckCCompilerFlag)
include(CheckPIESupported)

if(CROCKET_SANITIZE)
  return()
endif()

check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)

foreach(flag -fstack-protector-strong -fstack-clash-protection -fcf-protection
             -mbranch-protection=standard)
  string(MAKE_C_IDENTIFIER "HAVE${flag}" supported)
  check_c_compiler_flag("-Werror ${flag}" ${supported})
  if(${supported})
    add_compile_options(${flag})
  endif()
endforeach()

# It needs the optimiser, and a distribution may have chosen its own level.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Debug" AND NOT CMAKE_C_FLAGS MATCHES "_FORTIFY_SOURCE")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
