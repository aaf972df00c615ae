/* The benchmark's own daemon, on a private socket. */
#pragma once

#include <gpud.h>
#include <stdbool.h>
#include <sys/types.h>

#define SERVER_CODE_FILE "gpud.code"

extern struct server {
    pid_t pid; /* 0 while it is stopped */
    char folder[32], socket[64];
    const gpud_device_info *device;
} server;

/* Makes the folder and starts the daemon, or ends the process. Both go when this process exits. */
void server_open(const char *device);

/* Starts it anew, and returns once it answers. With `config`, the text of a configuration file,
 * other users can reach the socket. */
bool server_start(const char *config);
void server_stop(void);

/* Builds the kernels into the folder's SERVER_CODE_FILE. */
bool server_precompile(void);
