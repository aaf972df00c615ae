target_sources(gpuctl PRIVATE drain.c metrics.c names.c status.c top.c)
