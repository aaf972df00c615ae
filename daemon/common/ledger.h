/* What one user holds, in memory that the supervisor and all that user's contexts map.
 *
 * Each context counts in a row of its own, so a quota spans contexts with no message per charge,
 * and the supervisor refunds a dead context by clearing its row. A context that lies here gains
 * nothing that it could not take from the driver directly. */
#pragma once

#include "daemon/common/tally.h"

#define LEDGER_ROWS 256

enum resource {
    RESOURCE_DEVICE_MEMORY,
    RESOURCE_PINNED_MEMORY,
    RESOURCE_QUEUED_WORK,
    RESOURCE_OBJECTS,
    RESOURCE_COUNT,
};

struct ledger {
    _Atomic uint64_t limits[RESOURCE_COUNT];
    _Atomic uint64_t rows_in_use; /* all from here on are free */
    struct {
        _Alignas(64) _Atomic uint64_t amounts[RESOURCE_COUNT];
    } rows[LEDGER_ROWS];
    struct tally tallies[LEDGER_ROWS];
};

static inline uint64_t ledger_total(const struct ledger *ledger, enum resource resource) {
    uint64_t total = 0, count = ledger->rows_in_use;
    for (uint64_t row = 0; row < count && row < LEDGER_ROWS; row++)
        total += ledger->rows[row].amounts[resource];
    return total;
}
