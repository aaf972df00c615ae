#include "daemon/context/sched/partition.h"

#include "daemon/common/board.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MASK_WORDS 32
/* Destroying a driver's partition can stall the device, so they are kept, and used again. */
#define PARTITION_LIMIT 64

struct mask {
    uint32_t words[MASK_WORDS];
};

struct partition {
    struct mask mask;
    hipStream_t streams[LANE_COUNT][PRIORITY_COUNT]; /* made when first needed */
};

static struct {
    unsigned units, step;
    int priorities[PRIORITY_COUNT];
    struct partition whole, *unreserved;
    struct partition *made[PARTITION_LIMIT];
    struct list reservations; /* by their first unit */
} state;

static void mask_flip(struct mask *mask, unsigned first, unsigned count) {
    for (unsigned unit = first; unit < first + count; unit++)
        mask->words[unit / 32] ^= UINT32_C(1) << unit % 32;
}

bool partitions_init(unsigned compute_units, unsigned step, struct error *error) {
    state.units = MIN(compute_units, MASK_WORDS * 32);
    state.step = step;
    state.unreserved = &state.whole;
    mask_flip(&state.whole.mask, 0, state.units);
    list_init(&state.reservations);
    return hip_check(hip.hipDeviceGetStreamPriorityRange(&state.priorities[PRIORITY_LOW],
                                                         &state.priorities[PRIORITY_HIGH]),
                     "cannot read the stream priorities", error);
}

static hipStream_t stream_in(struct partition *partition, size_t lane, enum priority priority,
                             struct error *error) {
    /* HIP's masked streams have no priority. */
    hipStream_t *stream = &partition->streams[lane][partition == &state.whole ? priority : 0];
    if (*stream)
        return *stream;
    hipError_t result = partition == &state.whole
                            ? hip.hipStreamCreateWithPriority(stream, hipStreamNonBlocking,
                                                              state.priorities[priority])
                            : hip.hipExtStreamCreateWithCUMask(stream, (state.units + 31) / 32,
                                                               partition->mask.words);
    if (!hip_check(result, "cannot create a stream in the driver", error))
        *stream = NULL;
    return *stream;
}

static struct partition *partition_of(const struct mask *mask, struct error *error) {
    if (memcmp(mask, &state.whole.mask, sizeof *mask) == 0)
        return &state.whole;
    for (size_t i = 0; i < PARTITION_LIMIT; i++) {
        if (!state.made[i] && (state.made[i] = calloc(1, sizeof(struct partition))))
            state.made[i]->mask = *mask;
        if (!state.made[i]) {
            error_set_no_memory(error);
            return NULL;
        }
        /* Making one stream now shows whether the driver can do it. */
        if (memcmp(mask, &state.made[i]->mask, sizeof *mask) == 0)
            return stream_in(state.made[i], 0, PRIORITY_NORMAL, error) ? state.made[i] : NULL;
    }
    error_set(error, STATUS_OVER_LIMIT, "this context has been divided in %d ways already",
              PARTITION_LIMIT);
    return NULL;
}

static struct partition *find_unreserved(struct error *error) {
    struct mask mask = state.whole.mask;
    list_for_each(reservation, &state.reservations, struct reservation, in_context)
        mask_flip(&mask, reservation->first, reservation->count);
    return partition_of(&mask, error);
}

bool reservation_take(struct reservation *reservation, uint64_t count, struct error *error) {
    /* The last step is never reserved, so that the others can always run. */
    unsigned end = state.units - MIN(state.units, state.step), first = 0;
    unsigned rounded = ROUND_UP((unsigned)MIN(count, state.units), state.step);
    struct list *before = &state.reservations;
    list_for_each(other, &state.reservations, struct reservation, in_context) {
        if (other->first - first >= rounded) {
            before = &other->in_context;
            break;
        }
        first = other->first + other->count;
    }
    if (first + rounded > end)
        return fail(error, STATUS_OVER_LIMIT,
                    "cannot reserve %" PRIu64
                    " compute units: %u in a row are left of the device's %u",
                    count, end - MIN(first, end), state.units);

    struct mask mask = {{0}};
    mask_flip(&mask, first, rounded);
    *reservation = (struct reservation){.first = first, .count = rounded};
    list_append(before, &reservation->in_context);
    struct partition *own = partition_of(&mask, error);
    struct partition *unreserved = own ? find_unreserved(error) : NULL;
    if (!unreserved) {
        list_remove(&reservation->in_context);
        reservation->count = 0;
        return false;
    }
    reservation->partition = own;
    state.unreserved = unreserved;
    return true;
}

void reservation_release(struct reservation *reservation) {
    if (!reservation->partition)
        return;
    list_remove(&reservation->in_context);
    *reservation = (struct reservation){0};
    /* If that fails the units lie unused until the next change. */
    SCOPED_ERROR(error);
    struct partition *unreserved = find_unreserved(&error);
    state.unreserved = unreserved ? unreserved : state.unreserved;
}

hipStream_t partition_stream(const struct reservation *reservation, size_t lane,
                             enum priority priority, struct error *error) {
    return stream_in(reservation ? reservation->partition : state.unreserved, lane, priority,
                     error);
}

const struct partition *partition_unreserved(void) {
    return state.unreserved;
}

bool partitions_in_use(void) {
    return state.unreserved != &state.whole;
}
