add_bench_worker(gpud-bench-client SOURCES backend.c growth.c profiled.c LIBRARIES gpud_shared)
