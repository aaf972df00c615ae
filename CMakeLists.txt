cmake_minimum_required(VERSION 3.22)
project(gpud VERSION 0.1.0 DESCRIPTION "Share a GPU between processes" LANGUAGES C)

option(GPUD_WERROR "Treat warnings as errors" OFF)
set(GPUD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(BUILD_TESTING "Build the tests and examples" ON)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Compiler)
include(Install)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# msgpack-c took its present name in 6.0.
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)

add_subdirectory(proto)
add_subdirectory(daemon)
add_subdirectory(client)
add_subdirectory(bench)
add_subdirectory(systemd)
add_subdirectory(docs)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
