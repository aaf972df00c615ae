add_executable(run-client client.c)
target_link_libraries(run-client PRIVATE gpud_shared)

# With no run path, it finds our library only as a program from hipcc would.
add_executable(run-hip-client hip_client.c)
target_link_libraries(run-hip-client PRIVATE amdhip64_6)
set_target_properties(run-hip-client PROPERTIES SKIP_BUILD_RPATH ON)

gpud_add_python_test(run.audit test_audit.py ${CMAKE_C_COMPILER})
foreach(name command contexts standby)
  gpud_add_python_test(run.${name} test_${name}.py)
endforeach()

add_executable(run-keeper keeper.c)
target_link_libraries(run-keeper PRIVATE gpud_shared)
