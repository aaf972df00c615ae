# The backends include the headers here and fill in a `struct backend`; nothing here includes theirs.
gpud_add_layer(gpud_device
  SOURCES device.c elf.c exportable.c probe.c rtc.c selector.c tool.c
    cpu/backend.c cpu/block.c cpu/link.c cpu/fault.c cpu/fiber.c cpu/graph.c cpu/grid.c
    cpu/memory.c cpu/module.c cpu/special.c cpu/stream.c cpu/wave.c
    cpu/wave_by_line.c
    cpu/check/barrier.c cpu/check/hooks.c cpu/check/shared.c cpu/check/updates.c
    cuda/backend.c cuda/green.c cuda/identity.c cuda/runtime.c cuda/toolkit.c
    rocm/compile.c rocm/runtime.c
  USES gpud_ipc
  LIBRARIES PkgConfig::ELF m)
