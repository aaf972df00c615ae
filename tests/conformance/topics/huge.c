/* Copies whose size does not fit in 31 or 32 bits. One array is both source and destination. */
#include "suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The data repeats, at a distance that no truncated offset can be a multiple of. */
#define PERIOD (MIB + 13)

/* The number that follows `label` at the start of a line, or UINT64_MAX. */
static uint64_t number_in(const char *path, const char *label) {
    uint64_t number = UINT64_MAX;
    FILE *file = fopen(path, "re");
    if (!file)
        return number;
    for (char line[256]; fgets(line, sizeof line, file);) {
        char *start = line + strlen(label), *end = start;
        uint64_t found = strncmp(line, label, strlen(label)) == 0 ? strtoull(start, &end, 10) : 0;
        if (end != start)
            number = found;
    }
    fclose(file);
    return number;
}

static void require_memory(size_t size) {
    if (settings.small)
        skip_because("--small leaves out copies of gigabytes");
    const gpud_device_info *now = NULL;
    assert_ok(gpud_device_describe(gpu, &now));
    free_info_later(now);
    const uint64_t spare = 2048 * MIB, needed = (device_is("cpu") ? 2 * size : size) + spare;
    if (number_in("/proc/meminfo", "MemAvailable:") < needed / KIB ||
        number_in("/sys/fs/cgroup/memory.max", "") < needed ||
        number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes", "") < needed)
        skip_because(text("it needs %zu MiB of memory", (size_t)needed / MIB));
    if (now->free_memory < size + 256 * MIB)
        skip_because(text("the device has less than %zu MiB free", size / MIB + 256));
}

static size_t period_at(size_t at, size_t size) {
    return size - at < PERIOD ? size - at : PERIOD;
}

static void check_round_trip(size_t size) {
    require_memory(size);
    const char *pattern = random_bytes(PERIOD);
    char *data = zeros(size);
    for (size_t at = 0; at < size; at += PERIOD)
        memcpy(data + at, pattern, period_at(at, size));
    gpud_buffer buffer = upload(data, size);
    const char last = data[size - 1];
    memset(data, ~last, size);

    assert_ok(gpud_read(gpu, data, buffer, 0, size));
    for (size_t at = 0; at < size; at += PERIOD)
        assert_same(data + at, pattern, period_at(at, size));
    char alone = (char)~last;
    assert_ok(gpud_read(gpu, &alone, buffer, size - 1, 1));
    assert_int_equal(alone, last);
}

TEST(two_gibibytes_and_a_byte_come_back) {
    check_round_trip(((size_t)1 << 31) + 1);
}

TEST(four_gibibytes_and_a_byte_come_back) {
    check_round_trip(((size_t)1 << 32) + 1);
}

TOPIC(huge, CASE(two_gibibytes_and_a_byte_come_back), CASE(four_gibibytes_and_a_byte_come_back));
