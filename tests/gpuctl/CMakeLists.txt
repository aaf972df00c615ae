include(${PROJECT_SOURCE_DIR}/tests/support/CMakeLists.txt)

foreach(topic commands arguments files autostart)
  gpud_add_python_test(gpuctl.${topic} test_${topic}.py)
endforeach()
