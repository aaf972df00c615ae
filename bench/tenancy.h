/* The scenes in which tenants compete for the device. */
#pragma once

#include "bench/rows.h"

#include <gpud.h>

/* Enough to fill the device many times over, so that each is short. */
uint64_t tenancy_hog_blocks(const gpud_device_info *device);

void tenancy_priority(struct team *team, const struct effort *effort, double *metrics);
void tenancy_reserve(struct team *team, const struct effort *effort, double *metrics);
void tenancy_weights(struct team *team, const struct effort *effort, double *metrics);
void tenancy_stalls(struct team *team, const struct effort *effort, double *metrics);
