# Objects rather than an archive, so that libgpud's static library can take them in.
add_library(gpud_proto OBJECT
  address.c bytes.c decode.c descriptor.c encode.c error.c frame.c message.c protocol.c ring.c
  scalar.c schema.c text.c trace.c
  convolution/problem.c convolution/tensor.c convolution/window.c)
target_include_directories(gpud_proto PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gpud_proto PUBLIC PkgConfig::MSGPACK Threads::Threads m)
set_target_properties(gpud_proto PROPERTIES C_VISIBILITY_PRESET hidden)
