pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET liblz4 libzstd zlib)

add_library(gpud_code STATIC
  amdgpu.c archive.c bundle.c code.c cubin.c fatbin.c listing.c ptx.c spelling.c target.c trailer.c)
# The C++ runtime is here for its demangler.
target_link_libraries(gpud_code PUBLIC gpud_device PRIVATE PkgConfig::COMPRESSION stdc++)
