pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET libsodium)

target_sources(gpud PRIVATE cache.c disk.c entry.c errand.c hash.c shelf.c)
target_link_libraries(gpud PRIVATE PkgConfig::SODIUM)
