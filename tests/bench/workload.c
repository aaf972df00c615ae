#include "tests/bench/workload.h"

#include "proto/clock.h"
#include "proto/macros.h"
#include "tests/bench/hog.h"
#include "tests/bench/side.h"

#include <err.h>
#include <string.h>

/* ---- Launches: the device counts them, and so do we. ----------------------------------------- */

static struct memory runs, runs_on_host;
static uint32_t expected_runs;

static void queue_job(uint64_t ticks) {
    side_launch(KERNEL_JOB, 1, JOB_THREADS, ticks, runs);
    expected_runs++;
}

static void run_job(uint64_t ticks) {
    queue_job(ticks);
    side_wait();
}

static void reset_runs(void) {
    if (!runs.handle) {
        runs = side_alloc(sizeof expected_runs);
        runs_on_host = side_alloc_pinned(sizeof expected_runs);
    }
    expected_runs = 0;
    memset(runs_on_host.mapping, 0, sizeof expected_runs);
    side_copy(runs, runs_on_host, sizeof expected_runs);
    run_job(0);
}

static void prepare_runs(const struct workload_sizes *sizes) {
    (void)sizes;
    reset_runs();
}

static void step_launch(const struct workload_sizes *sizes) {
    (void)sizes;
    run_job(0);
}

static void step_job(const struct workload_sizes *sizes) {
    run_job(sizes->job_ticks);
}

static void check_runs(const struct workload_sizes *sizes) {
    (void)sizes;
    side_copy(runs_on_host, runs, sizeof expected_runs);
    side_wait();
    const uint32_t *counted = runs_on_host.mapping;
    if (*counted != expected_runs)
        errx(1, "wrong result: the device ran %u of %u kernels", *counted, expected_runs);
}

static uint64_t fastest_job(uint64_t ticks, int tries) {
    uint64_t fastest = UINT64_MAX;
    for (int i = 0; i < tries; i++) {
        uint64_t start = clock_now();
        run_job(ticks);
        uint64_t time = clock_now() - start;
        fastest = MIN(fastest, time);
    }
    return fastest;
}

uint64_t workload_ticks_in(uint64_t nanoseconds) {
    reset_runs();
    /* A job so long that its launch hardly counts, run until the clock has reached full speed. */
    uint64_t ticks = 1024;
    while (fastest_job(ticks, 3) < 10 * MILLISECOND) {
        ticks *= 2;
        if (ticks > UINT32_MAX)
            errx(1, "the job does not last, so the device's clock cannot be measured");
    }
    return ticks * nanoseconds / fastest_job(ticks, 10);
}

/* ---- Bad neighbours -------------------------------------------------------------------------- */

static bool long_job_is_queued;

static void prepare_long_job(const struct workload_sizes *sizes) {
    reset_runs();
    run_job(sizes->long_job_ticks);
    long_job_is_queued = false;
}

/* The next one is queued before this one ends, which leaves the device no quiet moment. */
static void step_long_job(const struct workload_sizes *sizes) {
    if (!long_job_is_queued)
        queue_job(sizes->long_job_ticks);
    side_mark(0);
    queue_job(sizes->long_job_ticks);
    long_job_is_queued = true;
    side_wait_for_mark(0);
}

/* The sizes vary, so that a pool cannot serve them all with one block. */
static void step_churn(const struct workload_sizes *sizes) {
    static size_t turn;
    size_t size = sizes->copy_bytes / 8 * (1 + turn++ % 8);
    side_free(runs);
    side_free(runs_on_host);
    runs.handle = 0;
    side_reconnect();
    struct memory on_device = side_alloc(size), on_host = side_alloc_pinned(size / 64);
    side_copy(on_device, on_host, size / 64);
    side_wait();
    side_free(on_device);
    side_free(on_host);
    side_recompile();
    reset_runs();
    check_runs(sizes);
}

void workload_fault(void) {
    side_failures.tolerated = true;
    side_launch(KERNEL_JOB, 1, JOB_THREADS, 0, (struct memory){0});
    side_wait();
    if (!side_failures.count)
        errx(1, "wrong result: a kernel wrote through a null pointer, and no call failed");
}

void workload_recover(void) {
    side_failures = (struct side_failures){0};
    runs.handle = 0;
    side_reconnect();
}

/* ---- Copies: each round moves a pattern of its own. ------------------------------------------ */

static struct memory host, device;
static uint64_t pattern_seed;

static uint64_t pattern_at(size_t index) {
    return (pattern_seed + index) * UINT64_C(0x9e3779b97f4a7c15);
}

static void step_upload(const struct workload_sizes *sizes) {
    side_copy(device, host, sizes->copy_bytes);
    side_wait();
}

static void step_download(const struct workload_sizes *sizes) {
    side_copy(host, device, sizes->copy_bytes);
    side_wait();
}

static void prepare_upload(const struct workload_sizes *sizes) {
    if (!host.handle) {
        host = side_alloc_pinned(sizes->copy_bytes);
        device = side_alloc(sizes->copy_bytes);
    }
    pattern_seed = clock_now();
    uint64_t *words = host.mapping;
    for (size_t i = 0; i < sizes->copy_bytes / sizeof *words; i++)
        words[i] = pattern_at(i);
}

static void prepare_download(const struct workload_sizes *sizes) {
    prepare_upload(sizes);
    step_upload(sizes);
    memset(host.mapping, 0, sizes->copy_bytes);
}

static void check_download(const struct workload_sizes *sizes) {
    const uint64_t *words = host.mapping;
    for (size_t i = 0; i < sizes->copy_bytes / sizeof *words; i++)
        if (words[i] != pattern_at(i))
            errx(1, "wrong result: a copy differs at byte %zu", i * sizeof *words);
}

static void check_upload(const struct workload_sizes *sizes) {
    memset(host.mapping, 0, sizes->copy_bytes);
    step_download(sizes);
    check_download(sizes);
}

const struct workload workloads[] = {
    [WORKLOAD_LAUNCH] = {prepare_runs, step_launch, check_runs},
    [WORKLOAD_JOB] = {prepare_runs, step_job, check_runs},
    [WORKLOAD_UPLOAD] = {prepare_upload, step_upload, check_upload},
    [WORKLOAD_DOWNLOAD] = {prepare_download, step_download, check_download},
    [WORKLOAD_IDLE] = {prepare_runs, NULL, check_runs},
    [WORKLOAD_HOG] = {hog_prepare, hog_step, hog_check},
    [WORKLOAD_LONG_JOB] = {prepare_long_job, step_long_job, check_runs},
    [WORKLOAD_CHURN] = {prepare_runs, step_churn, check_runs},
    [WORKLOAD_BYSTANDER] = {bystander_prepare, bystander_step, bystander_check},
};
