/* Sets of compute units, and driver streams that run only on those. A client that reserves units
 * has a partition of its own, and all other clients share the rest. */
#pragma once

#include "daemon/context/sched/stream.h"

struct reservation {
    struct list in_context;
    unsigned first, count; /* compute units */
    struct partition *partition;
};

/* Units are reserved in multiples of `step`. */
bool partitions_init(unsigned compute_units, unsigned step, struct error *error);

/* Rounds `count` up. */
bool reservation_take(struct reservation *reservation, uint64_t count, struct error *error);
/* Takes a zeroed one too. */
void reservation_release(struct reservation *reservation);

/* A lane's driver stream in a reservation or, when that is NULL, outside all of them. */
hipStream_t partition_stream(const struct reservation *reservation, size_t lane,
                             enum priority priority, struct error *error);
/* Changes whenever the units outside all reservations do. */
const struct partition *partition_unreserved(void);
/* Whether any compute unit is reserved. */
bool partitions_in_use(void);
