add_executable(test-policy policy.c)
target_link_libraries(test-policy PRIVATE unit_support gpud_config)
add_test(NAME config.policy COMMAND test-policy)
