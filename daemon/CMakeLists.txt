pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_library(gpud_common STATIC
  common/api.c common/file.c common/internal.c common/library.c common/link.c common/log.c
  common/peer.c common/task.c common/words.c)
target_link_libraries(gpud_common PUBLIC gpud_proto PkgConfig::UV ${CMAKE_DL_LIBS})

add_library(gpud_device STATIC
  device/device.c device/elf.c device/probe.c device/rtc.c
  device/rocm/compile.c device/rocm/runtime.c
  device/cuda/backend.c device/cuda/runtime.c
  device/cpu/backend.c device/cpu/block.c device/cpu/compile.c device/cpu/fault.c device/cpu/fiber.c
  device/cpu/grid.c device/cpu/memory.c device/cpu/module.c device/cpu/object.c device/cpu/stream.c
  device/cpu/wave.c)
target_link_libraries(gpud_device PUBLIC gpud_common PkgConfig::ELF)

add_subdirectory(compiler)
