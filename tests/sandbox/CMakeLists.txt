gpud_add_python_test(sandbox.context test_context.py --verbose)
foreach(arch cpu gfx90a sm_90)
  gpud_add_python_test(sandbox.compiler-${arch} test_compiler.py ${arch} --verbose)
endforeach()
