#include "daemon/identity/slurm_job.h"

#include "daemon/identity/process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool slurm_job_find(pid_t pid, const char *claimed, struct slurm_job *job, struct error *error) {
    SCOPED_BYTES(cgroups);
    struct cgroup found;
    *job = (struct slurm_job){0};
    if (process_read_file(pid, "cgroup", &cgroups) &&
        cgroup_find_slurm_job(bytes_text(&cgroups), &found)) {
        memcpy(job->cgroup, found.directory, sizeof job->cgroup);
        claimed = found.name;
    }
    return !claimed || snprintf(job->id, sizeof job->id, "%s", claimed) < SLURM_JOB_ID_SIZE ||
           fail(error, STATUS_INVALID_ARGUMENT, "a job's id (SLURM_JOB_ID) has at most %d bytes",
                SLURM_JOB_ID_SIZE - 1);
}

bool slurm_job_equal(const struct slurm_job *a, const struct slurm_job *b) {
    return strcmp(a->id, b->id) == 0 && strcmp(a->cgroup, b->cgroup) == 0;
}

bool slurm_job_has_ended(const struct slurm_job *job) {
    return *job->cgroup && access(job->cgroup, F_OK) < 0 && errno == ENOENT;
}
