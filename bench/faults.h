/* The scene in which a bystander checks its results while workers in other contexts fault. */
#pragma once

#include "bench/rows.h"

#define FAULT_LIMIT 100

void faults_scene(struct team *team, const struct effort *effort, double *metrics);
