/* The ring: it delivers what was sent, and a scribbled cursor is refused or stays within bounds. */
#include "tests/fuzz/fuzz.h"

#include "proto/ring.h"

#include <string.h>

#define STEP_LIMIT 64
/* No divisor of the capacity, so that a stale byte differs from the right one. */
#define PATTERN_PERIOD 251
#define WRITE_LIMIT (RING_CAPACITY + KIB)

struct trial {
    struct ring writer, reader;
    size_t sent, received;
    bool scribbled;
};

static const char *pattern_from(size_t position) {
    static char pattern[WRITE_LIMIT + PATTERN_PERIOD];
    if (!pattern[1])
        for (size_t i = 0; i < sizeof pattern; i++)
            pattern[i] = (char)(i % PATTERN_PERIOD);
    return pattern + position % PATTERN_PERIOD;
}

static void trial_write(struct trial *trial, size_t size) {
    SCOPED_BYTES(data);
    SCOPED_ERROR(error);
    bytes_append(&data, pattern_from(trial->sent), size);
    uint32_t before = trial->writer.written;
    bool had_room = ring_has_room(&trial->writer), ok = ring_write(&trial->writer, &data, &error);
    size_t moved = size - bytes_size(&data);
    REQUIRE(moved <= RING_CAPACITY && trial->writer.written - before == moved);
    REQUIRE(ok || (moved == 0 && error.status == STATUS_PROTOCOL_ERROR));
    size_t room = RING_CAPACITY - (trial->sent - trial->received);
    REQUIRE(trial->scribbled || (ok && moved == MIN(size, room) && had_room == (room > 0)));
    trial->sent += moved;
}

static void trial_read(struct trial *trial) {
    SCOPED_BYTES(data);
    SCOPED_ERROR(error);
    uint32_t claimed = trial->reader.in->written - trial->reader.read;
    REQUIRE(ring_has_input(&trial->reader) == (claimed > 0));
    bool ok = ring_read(&trial->reader, &data, &error);
    size_t size = bytes_size(&data);
    REQUIRE(ok == (claimed <= RING_CAPACITY) && size == (ok ? claimed : 0));
    REQUIRE(trial->scribbled || size == trial->sent - trial->received);
    REQUIRE(trial->scribbled || size == 0 ||
            memcmp(bytes_data(&data), pattern_from(trial->received), size) == 0);
    trial->received += size;
}

static void trial_scribble(struct trial *trial, _Atomic uint32_t *cursor, struct choices *choices) {
    const uint32_t bases[] = {*cursor, trial->writer.written - (uint32_t)RING_CAPACITY,
                              trial->reader.read + (uint32_t)RING_CAPACITY,
                              (uint32_t)choose(choices, UINT32_MAX)};
    uint32_t base = CHOOSE_FROM(choices, bases);
    *cursor = base + (uint32_t)choose(choices, 5) - 2;
    trial->scribbled = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct ring_memory memory;
    struct choices choices = {data, size};
    /* Close to where the cursors wrap. */
    uint32_t start = -(uint32_t)choose(&choices, 4 * RING_CAPACITY);
    memory.written = memory.read = start;
    struct trial trial = {.writer = {.out = &memory, .written = start, .peer_read = start},
                          .reader = {.in = &memory, .read = start}};
    for (int step = 0; step < STEP_LIMIT && choices.size > 0; step++) {
        uint64_t action = choose(&choices, 32);
        if (action < 18)
            trial_write(&trial, 1 + choose(&choices, action < 9 ? 256 : WRITE_LIMIT));
        else if (action < 30)
            trial_read(&trial);
        else
            trial_scribble(&trial, action == 30 ? &memory.read : &memory.written, &choices);
    }
    return 0;
}
