file(GLOB library_files CONFIGURE_DEPENDS library/*.ll)
set(sources address_space.c amd.c assembly.c atomics.c comgr.c cpu.c cpu_accesses.c
  cpu_arithmetic.c cpu_calls.c cpu_lockstep.c cpu_order.c finish.c
  host_variables.c interface.c ir.c libllvm.c linkage.c nvidia_assembly.c
  library.c nvidia.c nvidia_atomics.c nvidia_loops.c nvidia_math.c nvidia_memory.c
  output.c retarget.c shared_tables.c stored_address.c template.c unserved.c value_map.c)
list(APPEND sources check/bounds.c check/bypass.c check/casts.c check/check.c check/guard.c
  check/hooks.c check/names.c check/prepare.c check/sites.c check/unset.c)
set_source_files_properties(check/check.c cpu.c library.c nvidia.c PROPERTIES OBJECT_DEPENDS "${library_files}")

gpud_add_layer(gpud_llvm SOURCES ${sources} USES gpud_code gpud_device)
target_compile_definitions(gpud_llvm PRIVATE LIBRARY_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/library")
