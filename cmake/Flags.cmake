if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 CROCKET_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -Wundef -Wwrite-strings -Wpointer-arith)
if(CROCKET_WERROR)
  add_compile_options(-Werror)
endif()

if(CROCKET_SANITIZE STREQUAL "address")
  set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(CROCKET_SANITIZE STREQUAL "thread")
  set(sanitizer_flags -fsanitize=thread)
elseif(CROCKET_SANITIZE)
  message(FATAL_ERROR "CROCKET_SANITIZE is \"${CROCKET_SANITIZE}\"; use address or thread")
endif()
if(sanitizer_flags)
  add_compile_options(${sanitizer_flags} -O1 -g1 -fno-omit-frame-pointer) # Reports need only lines.
  add_link_options(${sanitizer_flags})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Hardening.cmake)
