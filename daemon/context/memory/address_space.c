#include "daemon/context/memory/address_space.h"

#include "daemon/context/memory/layout.h"
#include "daemon/device/exportable.h"

#include <stdlib.h>

#define SPAN (EXPORTABLE_END - EXPORTABLE_START)
/* A range grows freely while the next is this far off: a 32-bit index into 64-byte elements. */
#define AMPLE_GAP (256 * GIB)
/* Holes are looked for only once a range is this much longer than twice what it holds. */
#define SPARE_LENGTH GIB

struct address_range {
    struct list in_space;
    struct address_space *space;
    uint64_t owner;
    struct list places; /* by address; never empty */
    size_t used;
};

/* Free addresses, and the link that they lie in front of. */
struct gap {
    uintptr_t start, end;
    struct list *before;
};

void address_space_init(struct address_space *space, size_t region) {
    size_t step = SPAN / 8 / LAYOUT_REGION_COUNT;
    *space = (struct address_space){PTHREAD_MUTEX_INITIALIZER,
                                    .centre = EXPORTABLE_START + SPAN / 16 * 7 + region * step};
    list_init(&space->ranges);
}

static uintptr_t start_of(const struct address_range *range) {
    return list_first(&range->places, struct place, in_range)->start;
}

static uintptr_t end_of(const struct address_range *range) {
    const struct place *last = list_last(&range->places, struct place, in_range);
    return last->start + last->size;
}

static struct gap widest_gap(struct address_space *space) {
    struct gap widest = {0}, gap = {EXPORTABLE_START};
    for (gap.before = space->ranges.next;; gap.before = gap.before->next) {
        const struct address_range *next =
            list_item(&space->ranges, gap.before, offsetof(struct address_range, in_space));
        gap.end = next ? start_of(next) : EXPORTABLE_END;
        if (gap.end - gap.start > widest.end - widest.start)
            widest = gap;
        if (!next)
            return widest;
        gap.start = end_of(next);
    }
}

static struct place *place_new(struct address_range *range, struct list *before, uintptr_t start,
                               size_t size) {
    struct place *place = malloc(sizeof *place);
    if (place) {
        *place = (struct place){.range = range, .start = start, .size = size, .is_used = true};
        list_append(before, &place->in_range);
        range->used += size;
    }
    return place;
}

static struct place *fill_hole(struct address_range *range, size_t size, size_t alignment) {
    uintptr_t start = start_of(range);
    if (end_of(range) - start <= 2 * range->used + SPARE_LENGTH)
        return NULL;
    list_for_each(next, &range->places, struct place, in_range) {
        start = ROUND_UP(start, alignment);
        if (start + size <= next->start)
            return place_new(range, &next->in_range, start, size);
        start = next->start + next->size;
    }
    return NULL;
}

static struct place *extend(struct address_range *range, size_t size, size_t alignment) {
    const struct address_range *next =
        list_next(&range->space->ranges, range, struct address_range, in_space);
    uintptr_t start = ROUND_UP(end_of(range), alignment);
    uintptr_t limit = next ? start_of(next) : EXPORTABLE_END;
    if (start + size > limit)
        return NULL;
    /* Otherwise a new range is better, if it is farther from its neighbours by a good margin. */
    struct gap widest =
        limit - start - size < AMPLE_GAP ? widest_gap(range->space) : (struct gap){0};
    return limit - start - size >= (widest.end - widest.start) / 4
               ? place_new(range, &range->places, start, size)
               : NULL;
}

static struct address_range *range_new(struct address_space *space, struct list *before,
                                       uint64_t owner) {
    struct address_range *range = malloc(sizeof *range);
    if (range) {
        *range = (struct address_range){.space = space, .owner = owner};
        list_init(&range->places);
        list_append(before, &range->in_space);
    }
    return range;
}

static void range_free(struct address_range *range) {
    list_remove(&range->in_space);
    free(range);
}

static struct place *start_range(struct address_space *space, uint64_t owner, size_t size) {
    struct gap gap = widest_gap(space);
    if (!gap.before || gap.end - gap.start < size + 2 * EXPORTABLE_ALIGNMENT)
        return NULL;
    uintptr_t start = gap.start + (gap.end - gap.start - size) / 2;
    if (list_empty(&space->ranges) && size < SPAN / 4)
        start = space->centre;
    struct address_range *range = range_new(space, gap.before, owner);
    struct place *place =
        range ? place_new(range, &range->places, ROUND_UP(start, EXPORTABLE_ALIGNMENT), size)
              : NULL;
    if (range && !place)
        range_free(range);
    return place;
}

struct place *place_take(struct address_space *space, uint64_t owner, size_t size,
                         size_t alignment) {
    struct place *place = NULL;
    size = ROUND_UP(size, alignment);
    pthread_mutex_lock(&space->lock);
    list_for_each(range, &space->ranges, struct address_range, in_space)
        if (range->owner == owner && ((place = fill_hole(range, size, alignment)) ||
                                      (place = extend(range, size, alignment))))
            break;
    if (!place)
        place = start_range(space, owner, size);
    pthread_mutex_unlock(&space->lock);
    return place;
}

bool place_give(struct place *place, uint64_t owner) {
    struct address_range *range = place->range;
    pthread_mutex_lock(&range->space->lock);
    bool is_alone = range->used == place->size;
    if (is_alone)
        range->owner = owner;
    pthread_mutex_unlock(&range->space->lock);
    return is_alone;
}

void place_release(struct place *place) {
    if (!place)
        return;
    struct address_range *range = place->range;
    struct address_space *space = range->space;
    pthread_mutex_lock(&space->lock);
    list_remove(&place->in_range);
    range->used -= place->size;
    if (list_empty(&range->places))
        range_free(range);
    pthread_mutex_unlock(&space->lock);
    free(place);
}

static void release_unused(void *place) {
    if (!((struct place *)place)->is_used)
        place_release(place);
}

void address_space_snapshot(struct snapshot *snapshot, struct address_space *space) {
    pthread_mutex_lock(&space->lock);
    snapshot_for_each(snapshot, range, &space->ranges, struct address_range, in_space) {
        if (!range)
            range = snapshot_need(snapshot, range_new(space, &space->ranges, 0));
        SNAPSHOT(snapshot, range->owner);
        snapshot_for_each(snapshot, place, &range->places, struct place, in_range) {
            snapshot_ref(snapshot, &place);
            if (snapshot->is_restoring) {
                place =
                    snapshot_add(snapshot, place_new(range, &range->places, 0, 0), release_unused);
                place->is_used = false;
            }
            SNAPSHOT(snapshot, place->start);
            SNAPSHOT(snapshot, place->size);
        }
        SNAPSHOT(snapshot, range->used);
    }
    pthread_mutex_unlock(&space->lock);
}

void place_snapshot(struct snapshot *snapshot, struct place **place) {
    if (snapshot_ref(snapshot, place))
        snapshot_fail(snapshot, "a mapping has no addresses");
    if (snapshot->is_restoring && *place)
        (*place)->is_used = true;
}
