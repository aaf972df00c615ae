gpud_add_layer(gpud_context_memory 
  SOURCES address_space.c chunk.c heap.c heap_snapshot.c host.c layout.c reaper.c
  USES gpud_context_base)
