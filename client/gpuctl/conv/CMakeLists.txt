target_sources(gpuctl PRIVATE conv.c flags.c layer.c reference.c runner.c)
