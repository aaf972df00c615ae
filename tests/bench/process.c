#include "tests/bench/process.h"

#include "proto/clock.h"
#include "proto/macros.h"

#include <dirent.h>
#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t process_start(const char *const *command, int input, const char *variable) {
    char self[PATH_MAX] = "", path[PATH_MAX];
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        err(1, "cannot find this program's folder");
    snprintf(path, sizeof path, "%s/%s", dirname(self), command[0]);

    pid_t pid = fork();
    if (pid < 0)
        err(1, "cannot start %s", path);
    if (pid > 0)
        return pid;
    if (variable)
        putenv((char *)variable);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && (input < 0 || dup2(input, STDIN_FILENO) >= 0))
        execv(path, (char *const *)command);
    warn("cannot start %s", path);
    _exit(1);
}

bool process_reap(pid_t pid, uint64_t patience) {
    uint64_t deadline = clock_now() + patience;
    int status = -1;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (clock_now() > deadline) {
            kill(pid, SIGKILL);
            waitpid(pid, NULL, 0);
            return false;
        }
        usleep(1000);
    }
    return status == 0;
}

/* 0 for a process that is gone. */
static uint64_t cpu_time_of(pid_t pid) {
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0)
        return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
    return 0;
}

static pid_t parent_of(pid_t pid) {
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    /* The line reads "pid (name) state parent ...". */
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

void cpu_meter_watch(struct cpu_meter *meter, pid_t pid) {
    if (meter->count == COUNT_OF(meter->watched))
        errx(1, "cannot meter more than %zu processes", meter->count);
    meter->watched[meter->count++].pid = pid;
}

void cpu_meter_watch_family(struct cpu_meter *meter, pid_t parent) {
    cpu_meter_watch(meter, parent);
    DIR *processes = opendir("/proc");
    if (!processes)
        err(1, "cannot list /proc");
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && parent_of(pid) == parent)
            cpu_meter_watch(meter, pid);
    }
    closedir(processes);
}

void cpu_meter_start(struct cpu_meter *meter) {
    uint64_t total = 0;
    for (size_t i = 0; i < meter->count; i++) {
        meter->watched[i].start = cpu_time_of(meter->watched[i].pid);
        total += meter->watched[i].start;
    }
    if (total == 0)
        errx(1, "this system does not show the processor time of other processes");
}

uint64_t cpu_meter_read(const struct cpu_meter *meter) {
    uint64_t used = 0;
    for (size_t i = 0; i < meter->count; i++) {
        uint64_t now = cpu_time_of(meter->watched[i].pid);
        used += now - MIN(now, meter->watched[i].start);
    }
    return used;
}
