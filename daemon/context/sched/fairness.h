/* Decides whose work may go into the driver when clients compete.
 *
 * Work that is short, or that leaves most of the device free, always goes: running such clients
 * side by side is what a shared context is for. A client with a burst of work that fills the device
 * is heavy, and heavy clients take turns (common/turns.h). So do heavy contexts, at the
 * supervisor's word. */
#pragma once

#include "daemon/context/sched/op.h"
#include "daemon/context/sched/tenant.h"

/* What the supervisor needs to know of this context. */
struct demand {
    bool wanting; /* it has heavy clients */
    bool running; /* they have work in the driver */
    int64_t priority;
};

void fairness_init(void (*on_demand)(const struct demand *demand));
/* Whether this context has the device's turn, and whether another wants it. */
void fairness_set_turn(bool granted, bool contested);

/* How much of a stream's work, in nanoseconds, may be in the driver. */
uint64_t fairness_window(const struct tenant *tenant, uint64_t now);
bool fairness_admits(struct tenant *tenant, const struct cost *cost, uint64_t now);
void fairness_note_submit(struct tenant *tenant, const struct cost *cost, uint64_t now);
void fairness_note_finish(struct tenant *tenant, const struct cost *cost, uint64_t now);

/* Returns whether somebody who was refused may now be admitted. */
bool fairness_update(uint64_t now);
/* Whether `fairness_update` must still be called as time passes. */
bool fairness_is_pending(void);
void fairness_forget(struct tenant *tenant);
