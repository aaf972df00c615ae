# The packages themselves take a build of their own: scripts/check-packages tries them.
foreach(name readme sources)
  gpud_add_python_test(package.${name} test_${name}.py --verbose)
endforeach()
