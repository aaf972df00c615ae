gpud_add_layer(gpud_context_code
  SOURCES image.c loaded_code.c printf_buffer.c printf_format.c variable.c
  USES gpud_code gpud_context_memory)
