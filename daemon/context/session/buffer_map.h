/* Where a context's buffers lie, and where the last freed ones lay, for checked kernels. It covers
 * all the context's clients, since they may pass addresses to each other. */
#pragma once

#include "daemon/device/abi/check_abi.h"
#include "daemon/ipc/snapshot.h"
#include "util/bytes.h"
#include "util/list.h"

#define FREED_BUFFER_COUNT 1024
/* So many go to the device in one copy. With more buffers, neighbours share a range. */
#define BUFFER_RANGE_LIMIT 30000

struct buffer;

struct buffer_extent {
    uint64_t start, size;
    const struct buffer *buffer; /* NULL if it is freed */
    uint64_t freed_id;
};

struct buffer_map {
    struct list buffers;
    uint64_t version; /* counts its changes */
    struct buffer_extent freed[FREED_BUFFER_COUNT];
    size_t freed_count; /* ever */

    struct bytes ranges; /* of struct gpud_check_range; see buffer_map_sort() */
    uint64_t sorted_at, sorted_for, sort_count;
};

void buffer_map_init(struct buffer_map *map);
void buffer_map_add(struct buffer_map *map, struct buffer *buffer);
/* One of the buffer's ids has ended. Work that was queued earlier may still use it. */
void buffer_map_end_id(struct buffer_map *map, struct buffer *buffer, uint64_t id);
void buffer_map_remove(struct buffer_map *map, struct buffer *buffer);

/* In the rest, `version` is the map's when the kernel was queued. With 0 a buffer counts as live
 * for as long as anything keeps it. */

/* Makes `ranges` those of the live buffers, in order, after an empty one at 0. */
bool buffer_map_sort(struct buffer_map *map, uint64_t version, struct error *error);
/* What gpud.check.find_global finds in those. */
struct gpud_check_range buffer_map_bounds(const struct buffer_map *map, uint64_t address);
/* The buffer that is nearest to `address`, if it is within `distance` bytes. A live one wins a tie.
 */
bool buffer_map_find(const struct buffer_map *map, uint64_t version, uint64_t address,
                     uint64_t distance, struct buffer_extent *found);

/* Before its buffers, which add themselves. */
void buffer_map_snapshot(struct snapshot *snapshot, struct buffer_map *map);
