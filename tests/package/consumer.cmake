# The CMakeLists.txt of a program that uses an installed libgpud.
cmake_minimum_required(VERSION 3.22)
project(consumer C)
find_package(gpud 0.1 REQUIRED)
foreach(library gpud gpud_static)
  add_executable(with_${library} saxpy.c)
  target_link_libraries(with_${library} gpud::${library})
endforeach()
