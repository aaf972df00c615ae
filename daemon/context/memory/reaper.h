/* Gives memory and modules back to the driver. Those calls stall the device, so they are saved up
 * for when it is idle, or else for a quiet moment. */
#pragma once

#include "proto/list.h"

#include <uv.h>

struct chore {
    struct list in_reaper;
    void (*run)(struct chore *chore);
};

void reaper_init(uv_loop_t *loop);
/* `run` is called on the worker's thread, and frees what holds the chore. */
void reaper_add(struct chore *chore, size_t size, void (*run)(struct chore *chore));
/* The device is idle. */
void reaper_use_idle_time(void);
/* Calls `done`, on the loop's thread, when all chores so far are done. */
void reaper_flush(struct chore *waiter, void (*done)(struct chore *waiter));
