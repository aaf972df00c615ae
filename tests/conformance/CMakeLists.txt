# The kernels lie beside the program, so that a copy of bin/ and lib/ runs on another machine.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernels kernels/*)
foreach(kernel IN LISTS kernels)
  configure_file(kernels/${kernel} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/conformance-kernels/${kernel}
    COPYONLY)
endforeach()

pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)

file(GLOB groups CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cases/*.c)
list(TRANSFORM groups REPLACE "cases/(.*)\\.c" "EACH_GROUP(\\1)" OUTPUT_VARIABLE group_lines)
list(JOIN group_lines "\n" group_lines)
file(CONFIGURE OUTPUT groups.def CONTENT "${group_lines}\n")

add_executable(gpud-conformance
  checks.c daemon.c data.c kernels.c layers.c main.c memory_kinds.c publishing.c replacer.c suite.c
  ${groups})
add_dependencies(gpud-conformance gpud)
target_include_directories(gpud-conformance PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpud-conformance PRIVATE
  gpud_shared PkgConfig::CMOCKA PkgConfig::UV Threads::Threads m)

add_test(NAME conformance.ring COMMAND gpud-conformance --transport ring)
add_test(NAME conformance.socket
  COMMAND gpud-conformance --transport socket --exclude "@(huge|language)/")
add_test(NAME conformance.wave64 COMMAND gpud-conformance --device cpu,wave=64 --exclude huge/)
add_test(NAME conformance.checked COMMAND gpud-conformance --check --small --device cpu,wave=64
  --filter "@(addresses|algorithms|blocks|captures|debugging|globals|graphs|sharing)/")
add_test(NAME conformance.replaced COMMAND gpud-conformance --replace --exclude "@(huge|language)/")
add_test(NAME conformance.replaced-checked COMMAND gpud-conformance --replace --check --small
  --transport socket --filter "@(addresses|captures|debugging|globals|graphs|sharing)/")
set(runs conformance.ring conformance.socket conformance.wave64 conformance.checked
  conformance.replaced conformance.replaced-checked)
set_tests_properties(${runs} PROPERTIES TIMEOUT 900)
# Whichever run comes first compiles for all. A new build of gpud finds nothing of an older one's.
set_tests_properties(${runs} PROPERTIES
  ENVIRONMENT GPUD_TEST_CACHE=${PROJECT_BINARY_DIR}/Testing/cache/conformance)
