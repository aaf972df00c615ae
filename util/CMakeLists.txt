gpud_add_layer(gpud_util
  SOURCES amdgpu.c bytes.c descriptor.c edit_distance.c error.c file.c library.c process.c
    program.c quantity.c run.c strv.c text.c
  LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(gpud_util PROPERTIES C_VISIBILITY_PRESET hidden)
