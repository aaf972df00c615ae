include(${PROJECT_SOURCE_DIR}/tests/support/CMakeLists.txt)

foreach(topic commands arguments files autostart programs buffers tenants formats loop shell)
  gpud_add_python_test(gpuctl.${topic} test_${topic}.py)
endforeach()
