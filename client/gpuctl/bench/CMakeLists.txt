target_sources(gpuctl PRIVATE bench.c)

add_subdirectory(${PROJECT_SOURCE_DIR}/bench ${PROJECT_BINARY_DIR}/bench)
add_dependencies(gpuctl gpud-bench)
