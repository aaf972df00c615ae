/* The workers of one side. The first failure is printed and marks the team. Its calls then do
 * nothing and answer with zeros, so that a row simply runs to its end. */
#pragma once

#include "tests/bench/worker.h"

#define TEAM_LIMIT 64

enum side {
    SIDE_GPUD,
    SIDE_DIRECT,
    SIDE_MPS,
    SIDE_COUNT
};

extern const char *const side_names[SIDE_COUNT];

struct team {
    enum side side;
    const char *command[5];
    const char *variable; /* for the workers' environment, or NULL */
    uint64_t patience;    /* for an answer, in nanoseconds */
    struct workload_sizes sizes;
    bool failed;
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

struct worker *team_hire(struct team *team, enum workload_id workload, struct tenant tenant);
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

/* Steps in a second. */
double answer_rate(const struct answer *answer);

void sleep_until(uint64_t time);
