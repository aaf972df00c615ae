# Ways to add a test. examples/ includes this file too.
include_guard(GLOBAL)

# Debian's python3-* packages belong to the system's interpreter, which may not be first in PATH.
find_program(GPUD_PYTHON python3 HINTS /usr/bin REQUIRED)

# Runs SCRIPT [ARGUMENT...] where it can import this directory's modules and find the built programs.
function(gpud_add_python_test name script)
  get_filename_component(script ${script} ABSOLUTE)
  add_test(NAME ${name} COMMAND ${GPUD_PYTHON} -B ${script} ${ARGN})
  # No daemon that it starts may find the machine's configuration or the user's cache.
  set(environment GPUD_BIN=${PROJECT_BINARY_DIR}/bin
    PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR}:${PROJECT_BINARY_DIR}/python
    GPUD_CONFIG=/dev/null CACHE_DIRECTORY=${PROJECT_BINARY_DIR}/Testing/cache/${name})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}"
    SKIP_RETURN_CODE 77
    TIMEOUT 600)
endfunction()

# Runs COMMAND [ARGUMENT...] with GPUD_SOCKET naming a daemon of its own.
function(gpud_add_test_with_daemon name)
  gpud_add_python_test(${name} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/daemon.py ${ARGN})
endfunction()
