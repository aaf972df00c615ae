gpud_add_layer(gpud_context_base SOURCES cost.c object.c quiesce.c worker.c USES gpud_device)
