pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_library(bench_worker OBJECT hog.c kernels.c side.c statistics.c worker.c workload.c)
target_include_directories(bench_worker PUBLIC ${PROJECT_SOURCE_DIR})
set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels.hip)
set_source_files_properties(kernels.c PROPERTIES
  COMPILE_DEFINITIONS KERNELS_PATH="${kernels}" OBJECT_DEPENDS ${kernels})

add_executable(gpud-bench-direct direct_code.c direct_main.c side_direct.c)
target_link_libraries(gpud-bench-direct PRIVATE bench_worker gpud_compiler gpud_proto)

add_executable(gpud-bench
  faults.c loops.c main.c mps.c process.c report.c rows.c server.c side_gpud.c team.c tenancy.c)
target_link_libraries(gpud-bench PRIVATE bench_worker gpud_shared gpud_common PkgConfig::JANSSON)
add_dependencies(gpud-bench gpud gpud-bench-direct)

gpud_add_python_test(bench test_bench.py)
