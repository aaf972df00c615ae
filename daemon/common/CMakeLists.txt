add_library(gpud_common STATIC
  api.c board.c file.c internal.c library.c link.c log.c peer.c shared_memory.c task.c turns.c
  words.c)
target_link_libraries(gpud_common PUBLIC gpud_proto PkgConfig::UV ${CMAKE_DL_LIBS}
  PRIVATE PkgConfig::SYSTEMD)
