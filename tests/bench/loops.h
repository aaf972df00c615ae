/* Measures the rows in which equal workers loop one workload. */
#pragma once

#include "tests/bench/rows.h"

/* The teams take turns, so that a drift in the machine's speed reaches them all. The result's
 * metrics are medians over the rounds. */
void loops_measure(struct team *teams, size_t team_count, const struct effort *effort,
                   struct result *result);
