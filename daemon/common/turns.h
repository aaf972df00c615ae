/* Shares a device by weight among those who could each fill it. The clients of a context take turns
 * this way, and so do the contexts of a device.
 *
 * One contender holds the turn. Time is charged to whoever has work in the device, divided by its
 * weight, and the turn goes to the one that has been charged least. A user's weight is divided
 * among that user's contenders, so that opening more connections gains nothing. */
#pragma once

#include "proto/list.h"

#include <stdint.h>

struct contender {
    struct list in_turns;
    uint64_t user;
    double user_weight;
    double weight; /* beside the same user's others */
    double boost;  /* of its priority class */
    bool running;  /* it has work in the device */
    double charged;
};

struct turns {
    struct list contenders;
    struct contender *holder;
    uint64_t slice; /* how far the holder gets ahead before it is asked to yield */
    double floor;   /* where a newcomer starts, so that nobody saves time up */
    uint64_t charged_at;
    uint64_t yielding_since; /* 0 unless the holder has been asked to */
};

void turns_init(struct turns *turns, uint64_t slice);
/* For a priority of -1, 0 or 1. */
double turns_boost(int64_t priority);

/* Call this before changing anything of a contender. */
void turns_charge(struct turns *turns, uint64_t now);
void turns_join(struct turns *turns, struct contender *contender);
void turns_leave(struct turns *turns, struct contender *contender);
/* Moves the turn on if it is time. Returns who may submit now, which is nobody during a handover.
 */
struct contender *turns_decide(struct turns *turns, uint64_t now);

static inline bool turns_are_contested(const struct turns *turns) {
    return turns->contenders.next != turns->contenders.previous;
}
