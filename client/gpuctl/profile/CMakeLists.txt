gpud_add_layer(gpuctl_profile SOURCES summary.c trace_file.c USES gpuctl_common)
