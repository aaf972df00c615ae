gpud_add_layer(gpud_supervisor_rpc
  SOURCES client_rpc.c connection.c context_rpc.c control_rpc.c device_rpc.c listener.c metrics.c
    profile_rpc.c prometheus.c request.c restart.c server.c share_rpc.c status.c
  USES gpud_supervisor_services)
