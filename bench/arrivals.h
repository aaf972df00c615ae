/* The scenes that show what a new process costs. */
#pragma once

#include "bench/rows.h"

void arrivals_start(struct team *team, const struct effort *effort, double *metrics);
/* The limit of that: a process that only answers. */
void arrivals_start_empty(struct team *team, const struct effort *effort, double *metrics);
void arrivals_memory(struct team *team, const struct effort *effort, double *metrics);
