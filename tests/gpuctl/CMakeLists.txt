include(${PROJECT_SOURCE_DIR}/tests/support/CMakeLists.txt)

foreach(name commands arguments files autostart programs buffers clients formats loop mistakes
    expressions profile shell)
  gpud_add_python_test(gpuctl.${name} test_${name}.py)
endforeach()
