# A project of its own, which uses an installed libcrocket. See ../libcrocket.md.
cmake_minimum_required(VERSION 3.18)
project(CrocketExamples LANGUAGES C)

find_package(Crocket 0.1 REQUIRED)
find_package(Threads REQUIRED)

foreach(example produce consume ordered transaction)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE Crocket::client Threads::Threads)
endforeach()
