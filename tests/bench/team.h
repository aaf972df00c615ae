/* The workers of one side. They are started as rows need them, and stay for later rows. */
#pragma once

#include "tests/bench/rows.h"

#include <sys/types.h>

#define TEAM_LIMIT 64

struct team {
    const char *name;
    const char *command[5];
    pid_t daemon; /* whose processor time counts as the team's; 0 for none */
    size_t size;
    struct {
        pid_t pid;
        int channel;
    } workers[TEAM_LIMIT];
};

struct round {
    enum workload_id workload;
    struct workload_sizes sizes;
    size_t processes;
    uint64_t warm_up, duration; /* nanoseconds */
};

/* The ticks of the device's clock in one job. */
uint64_t team_calibrate(struct team *team);

/* The workers start together, run for the round's time, and check their results. */
void team_run(struct team *team, const struct round *round, double metrics[METRIC_COUNT]);

void team_dismiss(struct team *team);
