/* The daemon that is measured, and the benchmark's scratch directory. */
#pragma once

#include "bench/worker/backend.h"
#include "util/error.h"

#include <gpud.h>

/* Any text may be NULL, for the default. */
struct server_choice {
    const char *program; /* of a private daemon; NULL to use one that is running */
    const char *socket, *device, *context;
};

extern struct server {
    bool is_private;
    pid_t pid; /* 0 while a private one is stopped, and where another's cannot be seen */
    const gpud_device_info *device;
    struct environment environment;
} server;

/* Starts the daemon if it is private, and finds the device. What this makes goes when the process
 * exits. */
bool server_open(const struct server_choice *choice, struct error *error);

/* Into the file that the environment names, for both backends. */
bool server_compile_kernels(struct error *error);

/* As `gpuctl restart`. */
bool server_restart(void);

/* These two are for a private daemon. It starts anew, and the call returns once it answers. With
 * `config`, the text of a configuration file, other users can reach the socket. */
bool server_start(const char *config);
void server_stop(void);
