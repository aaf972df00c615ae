/* Gives memory and modules back to the driver. Those calls wait for every running kernel and stall
 * every stream meanwhile, so they are saved for a moment when the device is idle. */
#pragma once

#include "proto/list.h"

struct chore {
    struct list in_reaper;
    size_t size;
    void (*run)(struct chore *chore); /* on the worker's thread; frees what holds the chore */
};

void reaper_add(struct chore *chore, size_t size, void (*run)(struct chore *chore));
/* The device is idle. */
void reaper_use_idle_time(void);
/* Worker jobs queued after this find all earlier chores done, whatever that stalls. */
void reaper_force(void);
