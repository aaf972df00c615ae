# A GPU's tests need only its compiler, and are skipped without it.
foreach(arch cpu gfx90a sm_90)
  foreach(topic signatures sources programs language variables printing)
    gpud_add_python_test(compiler-${topic}-${arch} test_${topic}.py ${arch})
  endforeach()
endforeach()
gpud_add_python_test(compiler-code-objects-gfx90a test_code_objects.py gfx90a)
gpud_add_python_test(compiler-names test_names.py)
