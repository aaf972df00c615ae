pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(gpuctl
  autostart.c
  command_line.c
  connection.c
  help.c
  main.c
  source.c
  commands/buffer.c
  commands/command.c
  commands/compile.c
  commands/devices.c
  commands/health.c
  commands/kernels.c
  commands/kill.c
  commands/launch.c
  commands/ps.c
  common/escape.c
  common/failure.c
  common/memory.c
  common/number.c
  common/option.c
  common/output.c
  common/report.c
  common/staged_file.c
  formats/array.c
  formats/bin.c
  formats/format.c
  formats/input.c
  formats/label.c
  formats/npy.c
  formats/npy_header.c
  formats/text.c
  formats/transpose.c
  health/probe.c
  health/trial.c
  launch/argument.c
  launch/binding.c
  launch/generator.c
  launch/kernel_output.c
  launch/results.c
  launch/run.c
  launch/slot_data.c
  launch/transfer.c)
set(probe_source ${CMAKE_CURRENT_SOURCE_DIR}/health/probe.hip)
set_source_files_properties(health/probe.c PROPERTIES
  COMPILE_DEFINITIONS PROBE_SOURCE_PATH="${probe_source}" OBJECT_DEPENDS ${probe_source})
# Not the top of the tree: gpuctl sees the project through gpud.h alone.
target_include_directories(gpuctl PRIVATE .)
target_link_libraries(gpuctl PRIVATE gpud_shared PkgConfig::JANSSON m)
gpud_install_programs(${CMAKE_INSTALL_BINDIR} gpuctl)

add_subdirectory(admin)
add_subdirectory(bench)
add_subdirectory(cache)
add_subdirectory(conv)
