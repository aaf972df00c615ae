# The providers include the headers here and fill in a `struct provider`.
gpud_add_layer(gpud_conv
  SOURCES provider.c vendor_desc.c vendor_matmul.c builtin/builtin.c cublas/cublas.c cudnn/cudnn.c
    miopen/miopen.c rocblas/rocblas.c
  USES gpud_device)
set(builtin ${CMAKE_CURRENT_SOURCE_DIR}/builtin)
set_source_files_properties(builtin/builtin.c PROPERTIES
  COMPILE_DEFINITIONS BUILTIN_DIRECTORY="${builtin}" OBJECT_DEPENDS ${builtin}/kernels.hip)

add_subdirectory(search)
