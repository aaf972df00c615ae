add_library(broken_driver MODULE broken_driver.c)
target_include_directories(broken_driver PRIVATE
  $<TARGET_PROPERTY:gpud_proto,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(broken_driver PRIVATE -Wno-unused-parameter)
set_target_properties(broken_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/broken-driver)

foreach(name arguments contexts devices lifecycle protocol shared_memory shares work)
  gpud_add_python_test(faults.${name} test_${name}.py --verbose)
endforeach()
