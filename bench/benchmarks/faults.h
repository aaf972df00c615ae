/* The scenarios in which clients check their results while contexts fault or restart. */
#pragma once

#include "bench/benchmarks/benchmark.h"

#define FAULT_LIMIT 100
#define NEIGHBOUR_FAULTS 30

/* The faults are in another context. */
void faults_scenario(struct worker_group *group, const struct effort *effort, double *metrics);
/* They are in that of an idle client, whose memory is in few buffers or in many. */
void faults_beside_few(struct worker_group *group, const struct effort *effort, double *metrics);
void faults_beside_many(struct worker_group *group, const struct effort *effort, double *metrics);
void restart_scenario(struct worker_group *group, const struct effort *effort, double *metrics);
