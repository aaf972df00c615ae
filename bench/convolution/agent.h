/* A new process that opens one side, and then does as it is told. Any failure ends the program. */
#pragma once

#include "bench/convolution/side.h"

#include <sys/types.h>

struct agent {
    const struct side *side;
    pid_t pid;
    int socket;
};

/* For one forward, in microseconds. */
struct pace {
    double total;
    double queueing; /* the caller's own part */
};

/* Returns at once, so that several can start together. `agent_await` must follow. */
struct agent agent_start(const struct side *side);
void agent_await(const struct agent *agent);
void agent_stop(const struct agent *agent);

/* Returns the microseconds of the find call alone. */
double agent_find(const struct agent *agent, const struct layer *layer);
struct podium agent_prepare(const struct agent *agent, const struct layer *layer);
/* Times that many forwards of the prepared layer, back to back, after a few that warm up. */
struct pace agent_run(const struct agent *agent, unsigned count);
