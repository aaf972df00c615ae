#include "daemon/context/session/buffer_map.h"

#include "daemon/context/session/buffer.h"

#include <stdlib.h>

void buffer_map_init(struct buffer_map *map) {
    *map = (struct buffer_map){.version = 1};
    list_init(&map->buffers);
}

void buffer_map_add(struct buffer_map *map, struct buffer *buffer) {
    list_append(&map->buffers, &buffer->in_map);
    map->version++;
}

void buffer_map_end_id(struct buffer_map *map, struct buffer *buffer, uint64_t id) {
    buffer->ended_id = id;
    buffer->ended_at = ++map->version;
}

static struct buffer_extent extent_of(const struct buffer *buffer, bool is_live) {
    return (struct buffer_extent){(uintptr_t)buffer->address, buffer->size, is_live ? buffer : NULL,
                                  buffer->ended_id};
}

void buffer_map_remove(struct buffer_map *map, struct buffer *buffer) {
    list_remove(&buffer->in_map);
    map->freed[map->freed_count++ % FREED_BUFFER_COUNT] = extent_of(buffer, false);
    map->version++;
}

static bool is_live(const struct buffer *buffer, uint64_t version) {
    return buffer->object.ids > 0 || buffer->object.share || buffer->ended_at == 0 ||
           buffer->ended_at > version;
}

static int compare_ranges(const void *a, const void *b) {
    const struct gpud_check_range *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

/* Joins each `step` ranges into one, and those that overlap, as the ids of one variable do. */
static size_t join(struct gpud_check_range *ranges, size_t count, size_t step) {
    size_t kept = 0;
    for (size_t i = 1; i < count; i++) {
        struct gpud_check_range *last = &ranges[kept];
        if ((i - 1) % step != 0 || ranges[i].start < last->start + last->size)
            last->size = MAX(last->size, ranges[i].start + ranges[i].size - last->start);
        else
            ranges[++kept] = ranges[i];
    }
    return kept + 1;
}

bool buffer_map_sort(struct buffer_map *map, uint64_t version, struct error *error) {
    if (map->sorted_at == map->version && map->sorted_for == version)
        return true;
    struct gpud_check_range range = {0};
    map->sorted_at = 0;
    bytes_truncate(&map->ranges, 0);
    bytes_append(&map->ranges, &range, sizeof range);
    list_for_each(buffer, &map->buffers, struct buffer, in_map) {
        range = (struct gpud_check_range){(uintptr_t)buffer->address, buffer->size};
        if (is_live(buffer, version))
            bytes_append(&map->ranges, &range, sizeof range);
    }
    if (map->ranges.failed)
        return fail_no_memory(error);
    struct gpud_check_range *ranges = (void *)bytes_data(&map->ranges);
    size_t count = bytes_size(&map->ranges) / sizeof range;
    qsort(ranges, count, sizeof range, compare_ranges);
    bytes_truncate(&map->ranges,
                   join(ranges, count, count / BUFFER_RANGE_LIMIT + 1) * sizeof range);
    map->sorted_at = map->version;
    map->sorted_for = version;
    map->sort_count++;
    return true;
}

struct gpud_check_range buffer_map_bounds(const struct buffer_map *map, uint64_t address) {
    const struct gpud_check_range *ranges = (const void *)bytes_data(&map->ranges);
    size_t first = 0;
    for (size_t left = bytes_size(&map->ranges) / sizeof *ranges; left > 1; left -= left / 2)
        if (ranges[first + left / 2].start <= address)
            first += left / 2;
    uint64_t start = address, end = address;
    for (size_t i = first - (first > 0); i <= first; i++) {
        if (address - ranges[i].start <= ranges[i].size) {
            start = MIN(start, ranges[i].start);
            end = MAX(end, ranges[i].start + ranges[i].size);
        }
    }
    return (struct gpud_check_range){start, end - start};
}

/* `limit` is one more than the distance that it must have. */
static void consider(struct buffer_extent extent, uint64_t address, uint64_t *limit,
                     struct buffer_extent *found) {
    uint64_t last = extent.start + MAX(extent.size, 1) - 1;
    uint64_t distance = address < extent.start ? extent.start - address : MAX(address, last) - last;
    if (distance < *limit) {
        *limit = distance;
        *found = extent;
    }
}

bool buffer_map_find(const struct buffer_map *map, uint64_t version, uint64_t address,
                     uint64_t distance, struct buffer_extent *found) {
    uint64_t limit = distance + 1;
    list_for_each(buffer, &map->buffers, struct buffer, in_map)
        consider(extent_of(buffer, is_live(buffer, version)), address, &limit, found);
    for (size_t age = 1; age <= MIN(map->freed_count, FREED_BUFFER_COUNT); age++)
        consider(map->freed[(map->freed_count - age) % FREED_BUFFER_COUNT], address, &limit, found);
    return limit <= distance;
}

void buffer_map_snapshot(struct snapshot *snapshot, struct buffer_map *map) {
    SNAPSHOT(snapshot, map->version);
    SNAPSHOT(snapshot, map->freed_count);
    for (size_t i = 0; i < MIN(map->freed_count, FREED_BUFFER_COUNT); i++) {
        SNAPSHOT(snapshot, map->freed[i].start);
        SNAPSHOT(snapshot, map->freed[i].size);
        SNAPSHOT(snapshot, map->freed[i].freed_id);
    }
}
