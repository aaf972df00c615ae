/* The looping job, while a profile records it. */
#include "bench/client/backend.h"
#include "bench/worker/workload.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t profile;

static void prepare(void) {
    const gpud_profile_info *info;
    backend_check(gpud_profile_start(backend_options(), 0, &info));
    profile = info->id;
    gpud_info_free(info);

    /* A client joins a profile as it connects. */
    char id[32];
    snprintf(id, sizeof id, "%" PRIu64, profile);
    if (setenv("GPUD_PROFILE", id, 1) < 0)
        err(1, "cannot set GPUD_PROFILE");
    backend_connect_anew();
    workload_recover();
    workload_job.prepare();
}

static uint64_t step(void) {
    return workload_job.step();
}

static void check(void) {
    workload_job.check();
    const gpud_profile_info *info;
    backend_check(gpud_profile_read(backend_options(), profile, GPUD_PROFILE_END, &info));
    if (info->span_count == 0)
        errx(1, "wrong result: the profile has recorded nothing");
    gpud_info_free(info);
}

const struct workload workload_profiled_job = {prepare, step, check};
