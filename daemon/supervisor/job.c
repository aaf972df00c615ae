#include "daemon/supervisor/job.h"

#include "proto/bytes.h"
#include "proto/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
#define JOB_PREFIX "/job_"

/* A user may make cgroups of any name below their own, and those say nothing. */
static bool set_cgroup(struct job *job, const char *hierarchy, const char *path) {
    struct stat status;
    return snprintf(job->cgroup, sizeof job->cgroup, CGROUPS "/%s%s", hierarchy, path) <
               (int)sizeof job->cgroup &&
           stat(job->cgroup, &status) == 0 && status.st_uid == 0;
}

/* "6:freezer:/slurm/uid_1000/job_42/step_0", or "0::/system.slice/slurmstepd.scope/job_42/..." */
static bool read_line(char *line, struct job *job) {
    strsep(&line, ":");
    const char *hierarchy = strsep(&line, ":");
    char *slurm = line ? strstr(line, "slurm") : NULL;
    char *id = slurm ? strstr(slurm, JOB_PREFIX) : NULL;
    if (!id)
        return false;
    id += strlen(JOB_PREFIX);
    id[strcspn(id, "/")] = '\0';
    return *id && !id[strspn(id, "0123456789")] &&
           snprintf(job->id, sizeof job->id, "%s", id) < JOB_ID_SIZE &&
           (set_cgroup(job, hierarchy, line) || (!*hierarchy && set_cgroup(job, "unified", line)));
}

static bool read_cgroups(pid_t pid, struct job *job) {
    SCOPED_BYTES(file);
    SCOPED_ERROR(ignored);
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/cgroup", pid);
    SCOPED_TEXT lines = bytes_read_file(&file, path, 64 * KIB, &ignored)
                            ? text_format("%s", bytes_text(&file))
                            : NULL;
    for (char *rest = lines; rest;)
        if (read_line(strsep(&rest, "\n"), job))
            return true;
    return false;
}

bool job_find(pid_t pid, const char *claimed, struct job *job, struct error *error) {
    if (read_cgroups(pid, job))
        return true;
    *job = (struct job){0};
    return !claimed || snprintf(job->id, sizeof job->id, "%s", claimed) < JOB_ID_SIZE ||
           fail(error, STATUS_INVALID_ARGUMENT, "a job's id (SLURM_JOB_ID) has at most %d bytes",
                JOB_ID_SIZE - 1);
}

bool job_equal(const struct job *a, const struct job *b) {
    return strcmp(a->id, b->id) == 0 && strcmp(a->cgroup, b->cgroup) == 0;
}

bool job_has_ended(const struct job *job) {
    return *job->cgroup && access(job->cgroup, F_OK) < 0 && errno == ENOENT;
}
