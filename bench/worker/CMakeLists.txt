gpud_add_layer(bench_worker
  SOURCES backend.c copies.c hog.c jobs.c matrix.c sequences.c worker.c weights.c workload.c
  USES bench_common
  LIBRARIES Threads::Threads)

# Builds a worker program from the workloads and the current directory's backend.
# add_bench_worker(PROGRAM SOURCES FILE... [USES LAYER...] [LIBRARIES LIBRARY...])
function(add_bench_worker program)
  cmake_parse_arguments(PARSE_ARGV 1 worker "" "" "SOURCES;USES;LIBRARIES")
  # The table of workloads holds weak references, which would pull nothing out of an archive.
  add_executable(${program} ${worker_SOURCES} $<TARGET_OBJECTS:bench_worker>)
  target_link_libraries(${program} PRIVATE bench_worker ${worker_USES} ${worker_LIBRARIES})
  # A library that none of its code calls must not lengthen the start that is timed.
  target_link_options(${program} PRIVATE LINKER:--as-needed)
  gpud_declare_layer(${program} bench_worker ${worker_USES})
endfunction()
