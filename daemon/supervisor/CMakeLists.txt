# From the bottom up.
add_subdirectory(child)
add_subdirectory(core)
add_subdirectory(services)
add_subdirectory(rpc)

gpud_add_layer(gpud_supervisor
  SOURCES checks.c main.c options.c systemd.c
  USES gpud_supervisor_rpc)
