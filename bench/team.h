/* The workers of one side. The first failure is printed and marks the team. Its calls then do
 * nothing and answer with zeros, so that a row simply runs to its end. */
#pragma once

#include "bench/worker/worker.h"

#define TEAM_LIMIT 256

enum side {
    SIDE_GPUD,
    SIDE_SOCKET, /* gpud, without the ring */
    SIDE_DIRECT,
    SIDE_WIDE, /* direct, with as many hardware queues as the daemon has */
    SIDE_MPS,
    SIDE_COUNT
};

static inline bool side_uses_gpud(enum side side) {
    return side == SIDE_GPUD || side == SIDE_SOCKET;
}

struct team {
    enum side side;
    const char *program;
    const char *variable; /* for the workers' environment, or NULL */
    uint64_t patience;    /* for the end of a run, in nanoseconds; setting up may take longer */
    struct workload_sizes sizes;
    bool failed;
    bool proven, hopeless; /* whether its first worker could open the device */
    size_t size;
    struct worker {
        pid_t pid;
        int channel;
        struct tenant tenant;
        enum workload_id workload;
        bool may_die;
        struct answer answer; /* its last */
    } workers[TEAM_LIMIT];
};

/* Some workers that were hired one after another. */
struct crew {
    struct worker *workers;
    size_t count;
};

PRINTF_LIKE(2) void team_fail(struct team *team, const char *format, ...);

/* A worker that has not been told to open the device. */
struct worker *team_hire_bare(struct team *team);
struct worker *team_hire(struct team *team, enum workload_id workload, struct tenant tenant);
/* Hires plain workers or ends the last ones, and waits until they all have the device. */
struct crew team_resize(struct team *team, size_t size);
/* Ends their processes, and starts new ones in their places. */
void team_replace(struct team *team, struct crew crew);
/* Ends all the workers. `failed` stays. */
void team_dismiss(struct team *team);

void team_tell(struct team *team, struct crew crew, enum order_kind kind);
/* Tells them, and waits for their answers. */
void team_ask(struct team *team, struct crew crew, enum order_kind kind);
void team_start(struct team *team, struct crew crew, uint64_t start, uint64_t stop);

/* The workers prepare, start together, run for that long, check their results and answer. */
void team_run(struct team *team, struct crew crew, uint64_t warm_up, uint64_t duration);

/* Items in a second. */
double answer_rate(const struct answer *answer);

void sleep_until(uint64_t time);
