add_library(unit_support OBJECT unit.c)
target_link_libraries(unit_support PUBLIC gpud_proto PkgConfig::CMOCKA)

foreach(name bytes codec frame ring scalar text turns)
  add_executable(test-${name} ${name}.c)
  target_link_libraries(test-${name} PRIVATE unit_support gpud_proto)
  add_test(NAME unit.${name} COMMAND test-${name})
endforeach()
target_link_libraries(test-turns PRIVATE gpud_common)
