pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

gpud_add_layer(gpud_cc
  SOURCES command_line.c compile.c device_code.c device_link.c job.c link.c process.c toolchain.c
    undefined.c words.c
  USES gpud_proto
  LIBRARIES PkgConfig::ZSTD)
add_executable(gpud-cc main.c)
target_link_libraries(gpud-cc PRIVATE gpud_cc)
install(TARGETS gpud-cc)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
  OUTPUT_VARIABLE bin_to_lib)
set_source_files_properties(toolchain.c PROPERTIES COMPILE_DEFINITIONS BIN_TO_LIB="${bin_to_lib}")

# CMake looks for its packages below the "HIP installation" that `gpud-cc -v` names.
foreach(file hip-lang/hip-lang-config.cmake hip/hip-config.cmake hip/hip-config-version.cmake)
  configure_file(cmake/${file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpud/hip/lib/cmake/${file} COPYONLY)
endforeach()
install(DIRECTORY cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpud/hip/lib)

foreach(file gpud_version_note.h device/bits/c++config.h)
  configure_file(include/${file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpud/hip/include/${file} COPYONLY)
endforeach()
install(DIRECTORY include DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpud/hip)

configure_file(gpud-cc.1.in ${PROJECT_BINARY_DIR}/man/gpud-cc.1 @ONLY)
gpud_install_man_pages(${PROJECT_BINARY_DIR}/man/gpud-cc.1)
