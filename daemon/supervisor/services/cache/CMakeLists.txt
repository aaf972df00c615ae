
gpud_add_layer(gpud_cache
  SOURCES cache.c cache_admin.c cache_listing.c disk.c entry.c hash.c toolchain.c user_cache.c
    work_queue.c
  USES gpud_supervisor_core
  LIBRARIES PkgConfig::SODIUM)
cmake_path(GET LIBCLANG_INCLUDE_DIR PARENT_PATH libclang_root)
target_compile_definitions(gpud_cache PRIVATE LIBCLANG_ROOT="${libclang_root}")
# The build's id is a part of every key.
target_link_options(gpud_cache INTERFACE LINKER:--build-id=sha1)
