gpud_add_layer(gpud_lib_api
  SOURCES api.c arguments.c buffer.c callback.c connection.c control.c copy.c device.c global.c
    graph.c info.c kernel.c launch.c module.c number.c recovery.c run.c share.c signature.c stream.c wait.c
    environment.c
    admin/cache.c admin/clients.c admin/daemon.c admin/profile.c
    compile/code.c compile/code_format.c compile/compile.c compile/headers.c compile/include_scan.c compile/path.c
    convolution/descriptor.c convolution/find.c convolution/plan.c convolution/tensor.c
    convolution/window.c
  USES gpud_lib_copy)
target_compile_options(gpud_lib_api PRIVATE -fno-semantic-interposition)
