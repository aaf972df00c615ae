#include "tests/bench/hog.h"

#include "proto/clock.h"
#include "tests/bench/side.h"

#include <err.h>
#include <string.h>

#define CHECKED_SUMS 1000
#define BYSTANDER_BLOCKS 16
#define BYSTANDER_ROUNDS 3

static struct memory sums, sums_on_host;
static size_t sum_count;
static uint64_t launches, wrong_bytes;

/* What one launch adds to a sum. */
static uint32_t term_at(size_t index, uint64_t rounds) {
    uint32_t value = (uint32_t)index;
    for (uint64_t i = 0; i < rounds; i++) {
        value = value * 1664525U + 1013904223U;
        value ^= value >> 15;
    }
    return value;
}

static void allocate_sums(uint64_t blocks) {
    if (sums.handle)
        return;
    sum_count = blocks * HOG_THREADS;
    sums = side_alloc(sum_count * sizeof(uint32_t));
    sums_on_host = side_alloc_pinned(sum_count * sizeof(uint32_t));
}

static void upload_sums(void) {
    side_copy(sums, sums_on_host, sum_count * sizeof(uint32_t));
}

static void download_sums(void) {
    side_copy(sums_on_host, sums, sum_count * sizeof(uint32_t));
    side_wait();
}

static void launch(uint64_t rounds) {
    side_launch(KERNEL_HOG, (unsigned)(sum_count / HOG_THREADS), HOG_THREADS, rounds, sums);
}

/* ---- The hog --------------------------------------------------------------------------------- */

void hog_prepare(const struct workload_sizes *sizes) {
    allocate_sums(sizes->hog_blocks);
    /* The first launch may be slow, and the upload wipes out its result. */
    launch(1);
    memset(sums_on_host.mapping, 0, sum_count * sizeof(uint32_t));
    upload_sums();
    side_wait();
    launches = 0;
}

void hog_step(const struct workload_sizes *sizes) {
    do {
        launch(sizes->hog_rounds);
        side_mark(launches++ % MARK_COUNT);
    } while (launches < MARK_COUNT);
    side_wait_for_mark(launches % MARK_COUNT);
}

void hog_check(const struct workload_sizes *sizes) {
    download_sums();
    const uint32_t *found = sums_on_host.mapping;
    for (size_t i = 0; i < sum_count; i += sum_count / CHECKED_SUMS + 1)
        if (found[i] != (uint32_t)launches * term_at(i, sizes->hog_rounds))
            errx(1, "wrong result: the hog's sum %zu differs", i);
}

static uint64_t fastest_launch(uint64_t rounds, int tries) {
    uint64_t fastest = UINT64_MAX;
    for (int i = 0; i < tries; i++) {
        uint64_t start = clock_now();
        launch(rounds);
        side_wait();
        uint64_t time = clock_now() - start;
        fastest = MIN(fastest, time);
    }
    return fastest;
}

uint64_t hog_rounds_in(const struct workload_sizes *sizes, uint64_t nanoseconds) {
    hog_prepare(sizes);
    uint64_t rounds = 16;
    while (fastest_launch(rounds, 3) < 4 * nanoseconds) {
        rounds *= 2;
        if (rounds > UINT32_MAX)
            errx(1, "the hog does not last, so its work cannot be measured");
    }
    return rounds * nanoseconds / fastest_launch(rounds, 5) + 1;
}

/* ---- The bystander --------------------------------------------------------------------------- */

void bystander_prepare(const struct workload_sizes *sizes) {
    allocate_sums(BYSTANDER_BLOCKS);
    bystander_step(sizes);
    side_failures.tolerated = true;
}

void bystander_step(const struct workload_sizes *sizes) {
    (void)sizes;
    uint32_t *words = sums_on_host.mapping, seed = (uint32_t)clock_now();
    for (size_t i = 0; i < sum_count; i++)
        words[i] = term_at(seed + i, 1);
    upload_sums();
    launch(BYSTANDER_ROUNDS);
    download_sums();
    for (size_t i = 0; i < sum_count && !side_failures.count; i++) {
        uint32_t expected = term_at(seed + i, 1) + term_at(i, BYSTANDER_ROUNDS);
        for (uint32_t difference = words[i] ^ expected; difference; difference >>= 8)
            wrong_bytes += (difference & 0xff) != 0;
    }
}

void bystander_check(const struct workload_sizes *sizes) {
    (void)sizes;
    if (side_failures.count)
        warnx("the bystander's call has failed: %s", side_failures.first);
}

uint64_t bystander_wrong_bytes(void) {
    return wrong_bytes;
}
