/* Child processes, and the processor time that they use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Starts `command`, whose program is in this program's folder, with `input` as its standard input
 * unless that is -1, and with `variable` ("NAME=value") in its environment unless that is NULL. The
 * child ends when this process does. */
pid_t process_start(const char *const *command, int input, const char *variable);

/* Waits for a child, and kills it after `patience` nanoseconds. True if it exited with 0. */
bool process_reap(pid_t pid, uint64_t patience);

/* Zeroed, it watches no process. */
struct cpu_meter {
    size_t count;
    struct {
        pid_t pid;
        uint64_t start;
    } watched[128];
};

void cpu_meter_watch(struct cpu_meter *meter, pid_t pid);
/* The process and its children. */
void cpu_meter_watch_family(struct cpu_meter *meter, pid_t parent);
void cpu_meter_start(struct cpu_meter *meter);
/* The nanoseconds used since the start, by those that still live. */
uint64_t cpu_meter_read(const struct cpu_meter *meter);
