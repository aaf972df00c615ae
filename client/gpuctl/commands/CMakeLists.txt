gpud_add_layer(gpuctl_commands
  SOURCES bench.c buffer.c cache.c command.c compile.c conv.c devices.c drain.c health.c kernels.c
    kill.c launch.c metrics.c profile.c ps.c restart.c run.c status.c top.c
  USES gpuctl_conv gpuctl_launch gpuctl_profile gpuctl_run)
set(probe_source ${CMAKE_CURRENT_SOURCE_DIR}/probe.hip)
set_source_files_properties(health.c PROPERTIES
  COMPILE_DEFINITIONS PROBE_SOURCE_PATH="${probe_source}" OBJECT_DEPENDS ${probe_source})
