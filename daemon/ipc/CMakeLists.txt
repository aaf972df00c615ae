gpud_add_layer(gpud_ipc
  SOURCES account.c api.c async_socket.c context_page.c fair_share.c file_stamp.c internal.c log.c oneshot.c
    rpc.c sealed_file.c shared_memory.c snapshot.c
  USES gpud_proto
  LIBRARIES PkgConfig::UV PkgConfig::SYSTEMD)
