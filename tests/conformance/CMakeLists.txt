# The kernels lie beside the program, so that a copy of bin/ and lib/ runs on another machine.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernels kernels/*)
foreach(kernel IN LISTS kernels)
  configure_file(kernels/${kernel} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/conformance-kernels/${kernel}
    COPYONLY)
endforeach()

add_executable(gpud-conformance
  checks.c daemon.c data.c kernels.c main.c suite.c
  topics/algorithms.c topics/arguments.c topics/basics.c topics/blocks.c topics/concurrency.c
  topics/events.c topics/faults.c topics/memory.c topics/mistakes.c topics/modules.c
  topics/shapes.c topics/streams.c)
add_dependencies(gpud-conformance gpud)
target_include_directories(gpud-conformance PRIVATE .)
target_link_libraries(gpud-conformance PRIVATE gpud_shared PkgConfig::CMOCKA Threads::Threads m)

add_test(NAME conformance.ring COMMAND gpud-conformance --transport ring)
add_test(NAME conformance.socket COMMAND gpud-conformance --transport socket)
add_test(NAME conformance.wave64 COMMAND gpud-conformance --device cpu,wave=64)
set_tests_properties(conformance.ring conformance.socket conformance.wave64 PROPERTIES TIMEOUT 900)
