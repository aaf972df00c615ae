add_executable(tenancy-chaos-client chaos_client.c)
target_link_libraries(tenancy-chaos-client PRIVATE gpud_shared)
add_dependencies(tenancy-chaos-client gpud gpuctl)

add_executable(tenancy-no-syscall-client no_syscall_client.c)
target_link_libraries(tenancy-no-syscall-client PRIVATE gpud_shared PkgConfig::SECCOMP)

foreach(name abuse allocations chaos fast_path growth keepalive quota_evasion quotas recovery
    scheduling shutdown users)
  gpud_add_python_test(tenancy.${name} test_${name}.py --verbose)
endforeach()
