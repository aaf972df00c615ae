/* The benchmark's own daemon, on a private socket. */
#pragma once

#include <gpud.h>
#include <sys/types.h>

struct server {
    pid_t pid;
    char socket[64];
    const gpud_device_info *device;
};

/* Returns once the daemon answers. It is stopped when this process exits. */
const struct server *server_start(const char *device);
