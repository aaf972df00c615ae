gpud_add_layer(gpud_context_rpc
  SOURCES backpressure.c call.c channel.c connection.c dispatch.c fence.c replacement.c server.c
    server_snapshot.c supervisor_rpc.c usage.c wait.c
    methods/borrow.c methods/buffer.c methods/connection.c methods/conv.c methods/copy.c methods/event.c
    methods/graph.c methods/launch.c methods/module.c methods/run.c methods/share.c methods/stream.c
  USES gpud_context_conv gpud_identity)
