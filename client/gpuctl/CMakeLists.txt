add_subdirectory(common)
add_subdirectory(formats)
add_subdirectory(launch)
add_subdirectory(conv)
add_subdirectory(profile)
add_subdirectory(run)
add_subdirectory(commands)

gpud_add_layer(gpuctl_cli SOURCES command_line.c complete.c help.c manual.c USES gpuctl_commands)
add_executable(gpuctl main.c)
target_link_libraries(gpuctl PRIVATE gpuctl_cli)
set(manual_template ${CMAKE_CURRENT_SOURCE_DIR}/gpuctl.1.in)
set_source_files_properties(manual.c PROPERTIES
  COMPILE_DEFINITIONS MANUAL_TEMPLATE_PATH="${manual_template}" OBJECT_DEPENDS ${manual_template})
add_dependencies(gpuctl gpud-audit gpud-bench)
gpud_install_programs(${CMAKE_INSTALL_BINDIR} gpuctl)

set(manual ${PROJECT_BINARY_DIR}/man/gpuctl.1)
add_custom_command(OUTPUT ${manual} DEPENDS gpuctl VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/man
  COMMAND gpuctl --man > ${manual})
add_custom_target(gpuctl_manual ALL DEPENDS ${manual})
gpud_install_man_pages(${manual})
install(FILES shell/gpuctl.bash RENAME gpuctl
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES shell/_gpuctl DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES shell/gpuctl.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
