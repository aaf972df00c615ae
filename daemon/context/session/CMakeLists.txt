gpud_add_layer(gpud_context_session
  SOURCES address_set.c arguments.c buffer.c buffer_map.c buffer_snapshot.c capture.c check_report.c
    code_file.c context.c copy.c enqueue.c event.c graph.c guard_check.c handle_table.c interruption.c
    launch_check.c launch_dims.c loan.c module.c module_build.c module_lookup.c module_snapshot.c
    read_only.c reclaim.c ref_set.c session.c share.c suspects.c transfer.c variables.c
  USES gpud_context_batch)
