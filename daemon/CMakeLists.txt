pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_library(gpud_common STATIC
  common/api.c common/file.c common/internal.c common/library.c common/link.c common/log.c
  common/board.c common/peer.c common/shared_memory.c common/task.c common/turns.c common/words.c)
target_link_libraries(gpud_common PUBLIC gpud_proto PkgConfig::UV ${CMAKE_DL_LIBS})

add_library(gpud_device STATIC
  device/device.c device/elf.c device/probe.c device/rtc.c
  device/rocm/compile.c device/rocm/runtime.c
  device/cuda/backend.c device/cuda/green.c device/cuda/runtime.c
  device/cpu/backend.c device/cpu/block.c device/cpu/compile.c device/cpu/fault.c device/cpu/fiber.c
  device/cpu/grid.c device/cpu/memory.c device/cpu/module.c device/cpu/object.c device/cpu/stream.c
  device/cpu/wave.c)
target_link_libraries(gpud_device PUBLIC gpud_common PkgConfig::ELF)

add_subdirectory(compiler)
add_subdirectory(config)
add_subdirectory(sandbox)

add_library(gpud_context STATIC
  context/channel.c context/client.c context/context.c context/loop.c context/worker.c
  context/account.c context/watchdog.c
  context/graph/capture.c context/graph/graph.c
  context/memory/host.c context/memory/pool.c context/memory/reaper.c context/memory/reclaim.c
  context/objects/buffer.c context/objects/event.c context/objects/holds.c context/objects/image.c
  context/objects/lookup.c context/objects/module.c context/objects/share.c context/objects/table.c
  context/ops/check.c context/ops/copy.c context/ops/launch.c context/ops/transfer.c
  context/output/format.c context/output/output.c
  context/rpc/arguments.c context/rpc/buffer.c context/rpc/call.c context/rpc/copy.c
  context/rpc/dispatch.c context/rpc/event.c context/rpc/fence.c context/rpc/graph.c
  context/rpc/launch.c context/rpc/module.c context/rpc/run.c context/rpc/session.c
  context/rpc/shape.c context/rpc/share.c context/rpc/stream.c context/rpc/wait.c context/rpc/work.c
  context/rpc/tenancy.c
  context/sched/cost.c context/sched/fairness.c context/sched/partition.c context/sched/quiet.c
  context/sched/failure.c context/sched/lane.c context/sched/marker.c context/sched/op.c
  context/sched/order.c context/sched/scheduler.c context/sched/stream.c context/sched/tenant.c)
target_link_libraries(gpud_context PUBLIC gpud_device)

add_executable(gpud
  main.c
  supervisor/admission.c supervisor/backoff.c supervisor/residents.c supervisor/rota.c
  supervisor/users.c
  supervisor/child.c supervisor/compiles.c supervisor/contexts.c supervisor/devices.c
  supervisor/fates.c supervisor/listener.c supervisor/settings.c supervisor/shares.c
  supervisor/supervisor.c supervisor/visitor.c)
target_link_libraries(gpud PRIVATE gpud_context gpud_compiler gpud_config gpud_sandbox PkgConfig::SYSTEMD)
install(TARGETS gpud)
