# Debian's python3-* packages belong to the system's interpreter, which may not be first in PATH.
find_program(Python3_EXECUTABLE python3 HINTS /usr/bin)
find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND)
  message(STATUS "No headers of Python 3.10 or later, so the Python package is left out")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/gpud)
add_library(gpud_python MODULE native/code.c native/connection.c native/dlpack.c native/handle.c
  native/launcher.c native/memory.c native/module.c native/plans.c native/spares.c
  native/streams.c)
target_compile_definitions(gpud_python PRIVATE Py_LIMITED_API=0x030a0000)
target_compile_options(gpud_python PRIVATE -fvisibility=hidden)
target_link_libraries(gpud_python PRIVATE gpud_static gpud_util Python3::Module)
# The process may hold another libgpud. This one's fork handlers must outlive a dlclose.
target_link_options(gpud_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(gpud_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
gpud_declare_layer(gpud_python gpud_static gpud_util)

file(GLOB sources CONFIGURE_DEPENDS gpud/*.py gpud/*.pyi gpud/*.hip gpud/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

set(GPUD_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where the Python package is installed")
install(TARGETS gpud_python LIBRARY DESTINATION ${GPUD_PYTHON_DIR}/gpud)
install(FILES ${sources} DESTINATION ${GPUD_PYTHON_DIR}/gpud)
