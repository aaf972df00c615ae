/* The workloads whose kernels the device counts, and so do we. */
#include "bench/worker/workload.h"

#include "util/clock.h"

#include <err.h>
#include <unistd.h>

#define JOBS_PER_STREAM 50
#define ALLOCATIONS_PER_WAIT 100
#define LIVE_BUFFER_LIMIT 100000
#define CHECKED_BUFFERS 64

struct counter {
    struct memory memory;
    uint32_t expected;
};

static struct counter runs;

static void counter_reset(struct counter *counter) {
    if (!counter->memory.handle)
        counter->memory = backend_alloc(sizeof counter->expected);
    counter->expected = 0;
    backend_copy(counter->memory, pageable_memory(&counter->expected), sizeof counter->expected);
    backend_wait();
}

static void counter_free(struct counter *counter) {
    backend_free(counter->memory);
    counter->memory.handle = 0;
}

static void counter_queue(struct counter *counter, uint64_t ticks, size_t stream) {
    backend_launch(
        &(struct launch){KERNEL_JOB, 1, JOB_THREADS, ticks, counter->memory, .stream = stream});
    counter->expected++;
}

static void counter_check(const struct counter *counter) {
    uint32_t counted = ~counter->expected;
    backend_read(&counted, counter->memory, sizeof counted);
    if (counted != counter->expected)
        errx(1, "wrong result: the kernels have left %u, not %u", counted, counter->expected);
}

/* ---- Launch and wait ------------------------------------------------------------------------- */

static void queue_job(uint64_t ticks) {
    counter_queue(&runs, ticks, 0);
}

static uint64_t step_launch(void) {
    queue_job(0);
    backend_wait();
    return 1;
}

static uint64_t step_graph_launch(void) {
    backend_launch_graph(&(struct launch){KERNEL_JOB, 1, JOB_THREADS, 0, runs.memory}, 1);
    runs.expected++;
    backend_wait();
    return 1;
}

static uint64_t step_job(void) {
    queue_job(workload_sizes.job_ticks);
    backend_wait();
    return 1;
}

static uint64_t step_yielding_job(void) {
    queue_job(workload_sizes.job_ticks);
    backend_wait_yielding();
    return 1;
}

/* Each worker has a phase of its own, as unrelated services do. */
static uint64_t step_paced_job(void) {
    static uint64_t phase;
    if (!phase)
        phase = scramble((uint64_t)getpid()) % MILLISECOND + 1;
    struct timespec next = timespec_of(ROUND_UP(clock_now() - phase, MILLISECOND) + phase);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    return step_job();
}

/* They last from half to one and a half times as long as a job. */
static void queue_task(void) {
    static uint64_t number;
    number = number ? number + 1 : clock_now();
    uint64_t mean = workload_sizes.job_ticks, ticks = mean / 2 + scramble(number) % (mean + 1);
    unsigned task = scramble(~number) % TASK_COUNT;
    backend_launch(&(struct launch){KERNEL_TASK + task, 1, JOB_THREADS, ticks, runs.memory});
    runs.expected = runs.expected * (2 * task + 3) + (uint32_t)ticks;
}

static uint64_t step_mixed_job(void) {
    queue_task();
    backend_wait();
    return 1;
}

static uint64_t step_yielding_mixed_job(void) {
    queue_task();
    backend_wait_yielding();
    return 1;
}

static void prepare_runs(void) {
    counter_reset(&runs);
    step_launch();
}

static void check_runs(void) {
    counter_check(&runs);
}

const struct workload workload_idle = {prepare_runs, NULL, check_runs};
const struct workload workload_launch = {prepare_runs, step_launch, check_runs};
const struct workload workload_graph_launch = {prepare_runs, step_graph_launch, check_runs};
const struct workload workload_job = {prepare_runs, step_job, check_runs};
const struct workload workload_yielding_job = {prepare_runs, step_yielding_job, check_runs};
const struct workload workload_paced_job = {prepare_runs, step_paced_job, check_runs};
const struct workload workload_mixed_job = {prepare_runs, step_mixed_job, check_runs};
const struct workload workload_yielding_mixed_job = {prepare_runs, step_yielding_mixed_job,
                                                     check_runs};

uint64_t workload_ticks_in(uint64_t nanoseconds) {
    prepare_runs();
    /* So long that its launch hardly counts, and that the clock reaches its full speed. */
    return workload_calibrate(queue_job, 10 * MILLISECOND, nanoseconds);
}

/* ---- Many streams ---------------------------------------------------------------------------- */

static struct counter stream_runs[STREAM_LIMIT];

static void prepare_streams(void) {
    backend_open_streams(workload_sizes.streams);
    for (size_t i = 0; i < workload_sizes.streams; i++)
        counter_reset(&stream_runs[i]);
    /* Finds the kernel, before several threads would. */
    prepare_runs();
}

static void feed_streams(size_t first) {
    backend_join_thread();
    for (size_t job = 0; job < JOBS_PER_STREAM; job++)
        for (size_t i = first; i < workload_sizes.streams; i += workload_sizes.amount)
            counter_queue(&stream_runs[i], workload_sizes.job_ticks, i);
    for (size_t i = first; i < workload_sizes.streams; i += workload_sizes.amount)
        backend_wait_for_stream(i);
}

static uint64_t step_streams(void) {
    workload_in_threads(workload_sizes.amount, feed_streams);
    return JOBS_PER_STREAM * workload_sizes.streams;
}

static void check_streams(void) {
    for (size_t i = 0; i < workload_sizes.streams; i++)
        counter_check(&stream_runs[i]);
}

const struct workload workload_streams = {prepare_streams, step_streams, check_streams};

/* ---- Allocations ----------------------------------------------------------------------------- */

static uint64_t step_alloc(void) {
    for (int i = 0; i < ALLOCATIONS_PER_WAIT; i++)
        backend_free(backend_alloc(MIB));
    backend_wait();
    return ALLOCATIONS_PER_WAIT;
}

static uint64_t step_alloc_and_use(void) {
    for (int i = 0; i < ALLOCATIONS_PER_WAIT; i++) {
        struct memory scratch = backend_alloc(MIB);
        backend_launch(&(struct launch){KERNEL_RELAY, 1, JOB_THREADS, 1, runs.memory, scratch});
        runs.expected++;
        backend_free(scratch);
    }
    backend_wait();
    return ALLOCATIONS_PER_WAIT;
}

static void prepare_alloc(void) {
    static size_t held;
    for (; held < workload_sizes.amount; held++)
        backend_alloc(MIB);
}

/* What was never used leaves no result, so see that the allocator still gives sound memory. */
static void check_alloc(void) {
    prepare_runs();
    step_alloc_and_use();
    check_runs();
    counter_free(&runs);
}

const struct workload workload_alloc = {prepare_alloc, step_alloc, check_alloc};
const struct workload workload_alloc_and_use = {prepare_runs, step_alloc_and_use, check_runs};

/* ---- Costs that must not grow ---------------------------------------------------------------- */

static struct counter live[LIVE_BUFFER_LIMIT];
static size_t live_count, idle_count;
static uint64_t visits;

static struct counter *visited(uint64_t visit) {
    return &live[scramble(visit) % live_count];
}

/* Relies on gpud's promise that a new buffer holds zeros. */
static void keep_buffers(size_t count) {
    while (live_count < MIN(count, LIVE_BUFFER_LIMIT))
        live[live_count++].memory = backend_alloc(sizeof(uint32_t));
    backend_wait();
}

static void prepare_amid_buffers(void) {
    keep_buffers(workload_sizes.amount);
}

static void prepare_amid_clients(void) {
    for (; idle_count < workload_sizes.amount; idle_count++)
        backend_add_idle_connection();
    keep_buffers(1);
}

static uint64_t step_amid(void) {
    backend_free(backend_alloc(4 * KIB));
    counter_queue(visited(visits++), 0, 0);
    backend_wait();
    return 1;
}

static void check_amid(void) {
    for (uint64_t visit = visits - MIN(visits, CHECKED_BUFFERS); visit < visits; visit++)
        counter_check(visited(visit));
}

const struct workload workload_amid_buffers = {prepare_amid_buffers, step_amid, check_amid};
const struct workload workload_amid_clients = {prepare_amid_clients, step_amid, check_amid};

/* ---- Bad neighbours -------------------------------------------------------------------------- */

static bool long_job_is_queued;

static void prepare_long_job(void) {
    prepare_runs();
    queue_job(workload_sizes.long_job_ticks);
    backend_wait();
    long_job_is_queued = false;
}

/* The next one is queued before this one ends, which leaves the device no idle window. */
static uint64_t step_long_job(void) {
    if (!long_job_is_queued)
        queue_job(workload_sizes.long_job_ticks);
    backend_mark(0);
    queue_job(workload_sizes.long_job_ticks);
    long_job_is_queued = true;
    backend_wait_for_mark(0);
    return 1;
}

/* The sizes vary, so that a pool cannot serve them all with one block. */
static uint64_t step_churn(void) {
    static size_t turn;
    size_t size = workload_sizes.copy_bytes / 8 * (1 + turn++ % 8);
    counter_free(&runs);
    backend_reconnect();
    struct memory on_device = backend_alloc(size), on_host = backend_alloc_pinned(size / 64);
    backend_copy(on_device, on_host, size / 64);
    backend_wait();
    backend_free(on_device);
    backend_free(on_host);
    backend_reload();
    prepare_runs();
    check_runs();
    return 1;
}

const struct workload workload_long_job = {prepare_long_job, step_long_job, check_runs};
const struct workload workload_churn = {prepare_runs, step_churn, check_runs};

void workload_fault(void) {
    backend_failures.tolerated = true;
    backend_launch(&(struct launch){KERNEL_JOB, 1, JOB_THREADS});
    backend_wait();
    if (!backend_failures.count)
        errx(1, "wrong result: a kernel wrote through a null pointer, and no call failed");
}

void workload_recover(void) {
    backend_failures = (struct backend_failures){0};
    runs.memory.handle = 0;
    backend_reconnect();
}
