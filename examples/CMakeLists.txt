include(${PROJECT_SOURCE_DIR}/tests/support/CMakeLists.txt)

add_executable(example-saxpy saxpy.c)
target_link_libraries(example-saxpy PRIVATE gpud_shared)
gpud_add_test_with_daemon(example-saxpy
  $<TARGET_FILE:example-saxpy> ${CMAKE_CURRENT_SOURCE_DIR}/saxpy.hip)
# With a pattern to pass, ctest ignores the exit status, so failures need a pattern too.
set_tests_properties(example-saxpy PROPERTIES
  PASS_REGULAR_EXPRESSION "12\\.5 25 37\\.5 50" FAIL_REGULAR_EXPRESSION "Sanitizer|Traceback")

gpud_add_test_with_daemon(example-saxpy-python ${GPUD_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/saxpy.py)

# These check their own results.
foreach(name pipeline graph shared_buffer convolution)
  add_executable(example-${name} ${name}.c)
  target_link_libraries(example-${name} PRIVATE gpud_shared)
  gpud_add_test_with_daemon(example-${name} $<TARGET_FILE:example-${name}>)
endforeach()
