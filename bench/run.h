/* Takes the teams through the rows. A failure spoils only its own entrant's figures. */
#pragma once

#include "bench/rows.h"

struct run {
    const struct effort *effort;
    uint64_t chosen; /* a bit for each row that is still to come */
    bool with_mps;
    uint64_t patience;
    struct team teams[SIDE_COUNT];
};

/* Sizes the kernels on the server's device, so that every side runs the same. */
bool run_begin(struct run *run);

/* Measures the next chosen row. False when there is none, or after an interrupt. */
bool run_next(struct run *run, struct result *result);

void run_end(struct run *run);
