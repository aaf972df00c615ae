#include "daemon/context/sched/exclusion.h"

#include "util/clock.h"

/* Long against the time in which the device drains, and short against a fault's pause. */
#define TURN (2 * MILLISECOND)

bool exclusion_admits(struct exclusion *exclusion, uint64_t party, const struct cost *cost,
                      uint64_t now) {
    if (party == exclusion->party)
        return !exclusion->has_next || now - exclusion->since < TURN ||
               cost->nanoseconds < exclusion->admission;
    if (!exclusion->has_next)
        exclusion->next = party;
    exclusion->has_next = true;
    return false;
}

bool exclusion_wait(struct exclusion *exclusion, struct device_load load) {
    uint64_t before = exclusion->admission;
    exclusion->admission = load.longest >= LONG_WORK ? quiesce_admission_beside(load.oldest) : 0;
    return exclusion->admission > before;
}

void exclusion_pass_turn(struct exclusion *exclusion, uint64_t now) {
    *exclusion = (struct exclusion){exclusion->apart_count, exclusion->next, now};
}
