# The kernels lie beside the program, so that a copy of bin/ and lib/ runs on another machine.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernels kernels/*)
foreach(kernel IN LISTS kernels)
  configure_file(kernels/${kernel} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/conformance-kernels/${kernel}
    COPYONLY)
endforeach()

pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)

file(GLOB topics CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} topics/*.c)
list(TRANSFORM topics REPLACE "topics/(.*)\\.c" "EACH_TOPIC(\\1)" OUTPUT_VARIABLE topic_lines)
list(JOIN topic_lines "\n" topic_lines)
file(CONFIGURE OUTPUT topics.def CONTENT "${topic_lines}\n")

add_executable(gpud-conformance
  checks.c daemon.c data.c kernels.c layers.c main.c names.c places.c suite.c ${topics})
add_dependencies(gpud-conformance gpud)
target_include_directories(gpud-conformance PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpud-conformance PRIVATE
  gpud_shared PkgConfig::CMOCKA PkgConfig::UV Threads::Threads m)

add_test(NAME conformance.ring COMMAND gpud-conformance --transport ring)
add_test(NAME conformance.socket
  COMMAND gpud-conformance --transport socket --exclude "@(huge|language)/")
add_test(NAME conformance.wave64 COMMAND gpud-conformance --device cpu,wave=64 --exclude huge/)
set_tests_properties(conformance.ring conformance.socket conformance.wave64 PROPERTIES TIMEOUT 900)
# Whichever run comes first compiles for all. A new build of gpud finds nothing of an older one's.
set_tests_properties(conformance.ring conformance.socket conformance.wave64 PROPERTIES
  ENVIRONMENT GPUD_TEST_CACHE=${PROJECT_BINARY_DIR}/Testing/cache/conformance)
