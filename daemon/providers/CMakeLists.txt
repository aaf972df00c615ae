add_library(gpud_providers STATIC
  builtin/builtin.c cudnn/cudnn.c miopen/miopen.c narrow.c provider.c)
set(builtin ${CMAKE_CURRENT_SOURCE_DIR}/builtin)
set_source_files_properties(builtin/builtin.c PROPERTIES
  COMPILE_DEFINITIONS BUILTIN_FOLDER="${builtin}" OBJECT_DEPENDS ${builtin}/kernels.hip)
target_link_libraries(gpud_providers PUBLIC gpud_device)
