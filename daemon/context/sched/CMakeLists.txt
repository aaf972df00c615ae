gpud_add_layer(gpud_context_sched
  SOURCES client.c default_stream.c exclusion.c failure.c fairness.c hold.c hw_stream.c launch.c
    marker.c op.c partition.c queue.c scheduler.c timeline.c verdict.c watchdog.c zeroer.c
  USES gpud_context_code)
