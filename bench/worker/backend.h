/* What a workload needs from a device. bench/client implements it with libgpud, and bench/direct
 * with the vendor's driver. A worker program links one of the two, so both run the same workloads
 * and neither pays for an indirect call. */
#pragma once

#include "bench/common/kernels.h"
#include "util/macros.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define JOB_THREADS 32
#define HOG_THREADS 256
#define MARK_COUNT 4
#define MIX_COUNT 8
#define TASK_COUNT 4
#define CHAIN_LENGTH 32
#define STREAM_LIMIT 32

/* Where the work is done. The same throughout a run. */
struct environment {
    char socket[108]; /* empty for the one that libgpud finds */
    char context[128];
    char device[32], pci_address[32];
    unsigned wave_size;
    char code[128]; /* the path of the compiled kernels */
};

/* How a worker presents itself to the daemon or the driver. */
struct client_settings {
    bool high_priority;

    /* To the daemon. */
    bool over_socket;
    bool from_source; /* compiles the kernels, and does not load the environment's code */
    bool own_context; /* in another context than the environment's */
    uint64_t weight, reserve_units;
    uid_t uid; /* 0 to keep the user */

    /* To a driver. */
    bool many_queues; /* as many hardware queues as the daemon asks for */
    bool drop_in;     /* the driver is gpud's libamdhip64 */
};

/* Each takes a number and a buffer, and the relay a second buffer. */
enum kernel_id {
    KERNEL_JOB,
    KERNEL_HOG,
    KERNEL_RELAY,
    KERNEL_PRODUCT,
    KERNEL_MIX,
    KERNEL_TASK = KERNEL_MIX + MIX_COUNT,
    KERNEL_COUNT = KERNEL_TASK + TASK_COUNT
};

extern const char *const kernel_names[KERNEL_COUNT];

struct memory {
    uint64_t handle; /* 0 for pageable memory */
    void *mapping;   /* NULL for device memory */
};

struct launch {
    enum kernel_id kernel;
    unsigned blocks, threads;
    uint64_t number;
    struct memory memory, scratch;
    size_t stream;
};

/* A failed call ends the process with a message, unless failures are tolerated. */
extern struct backend_failures {
    bool tolerated;
    uint64_t count;
    char first[512];
} backend_failures;

PRINTF_LIKE(1) void backend_fail(const char *format, ...);

/* Leaves the kernels loaded, and stream 0 ready. The environment must stay. */
void backend_open(const struct environment *environment, const struct client_settings *settings);
/* Makes that many streams ready, and lets the calling thread use them. */
void backend_open_streams(size_t count);
void backend_join_thread(void);

/* These two do nothing on a backend that has no connections. */
void backend_add_idle_connection(void);
/* Earlier memory must not be used afterwards. */
void backend_reconnect(void);

/* Unloads the kernels and loads them anew; under gpud, from a source that no cache has seen. */
void backend_reload(void);

uint64_t backend_free_memory(void);
struct memory backend_alloc(size_t size);
struct memory backend_alloc_pinned(size_t size);
void backend_free(struct memory memory);

/* These queue work, on stream 0 unless a launch names another. */
void backend_copy(struct memory to, struct memory from, size_t size);
void backend_launch(const struct launch *launch);
/* Up to CHAIN_LENGTH, one after another, as a graph. The first call for a length builds it, and
 * later ones bring its arguments up to date. */
void backend_launch_graph(const struct launch *chain, size_t length);
void backend_mark(size_t mark);

/* Copies to pageable memory on stream 0, and waits. */
void backend_read(void *to, struct memory from, size_t size);

void backend_wait_for_stream(size_t stream);
/* Waits for the work that was queued before the mark. */
void backend_wait_for_mark(size_t mark);
/* Polls and yields the core, which suits more processes than cores. */
void backend_wait_yielding(void);

static inline void backend_wait(void) {
    backend_wait_for_stream(0);
}
