/* Keeps the work of a client that is suspected of faults out of the device while anyone else has
 * work there, so that its next fault cuts off nobody's but its own. Each such client takes turns
 * with the others, who count as one party. */
#pragma once

#include "daemon/context/base/quiesce.h"

/* Zeroed, it admits all. A party is a client's id, or 0 for those that are not kept apart. */
struct exclusion {
    unsigned apart_count;
    uint64_t party, since;
    bool has_next;
    uint64_t next;
    uint64_t admission; /* short work flows while the next party waits for a long kernel */
};

bool exclusion_admits(struct exclusion *exclusion, uint64_t party, const struct cost *cost,
                      uint64_t now);
/* While there is a next party. Returns whether those who were refused may ask again. */
bool exclusion_wait(struct exclusion *exclusion, struct device_load load);
/* The device is idle. */
void exclusion_pass_turn(struct exclusion *exclusion, uint64_t now);
