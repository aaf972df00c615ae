/* The context's one thread of control. While there is traffic it polls the busy connections and the
 * fences. Shortly after, it sleeps: on a timer if the device has work, otherwise until a socket is
 * ready. So an idle context uses no CPU. */
#pragma once

#include "daemon/context/rpc/replacement.h"

struct loop {
    struct server *server;
    struct replacement *replacement;
    uint64_t last_work;
    uv_prepare_t before_sleep;
    int timer_fd; /* libuv's timers count milliseconds */
    uv_poll_t timer_poll;
};

bool loop_init(struct loop *loop, struct replacement *replacement, struct error *error);
_Noreturn void loop_run(struct loop *loop);
