gpud_add_python_test(automatic-graphs test_automatic.py --verbose)
