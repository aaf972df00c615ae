target_sources(gpuctl PRIVATE cache.c)
