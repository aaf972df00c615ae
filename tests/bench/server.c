#include "tests/bench/server.h"

#include "proto/clock.h"
#include "tests/bench/process.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/gpud-bench-XXXXXX";
static struct server server;
static const gpud_device_list_info *devices;

static void stop(void) {
    if (server.pid > 0 && kill(server.pid, SIGTERM) == 0)
        waitpid(server.pid, NULL, 0);
    char lock[sizeof server.socket + sizeof ".lock"];
    snprintf(lock, sizeof lock, "%s.lock", server.socket);
    unlink(lock);
    unlink(server.socket);
    rmdir(folder);
    gpud_info_free(devices);
}

const struct server *server_start(const char *device) {
    if (!mkdtemp(folder))
        err(1, "cannot create %s", folder);
    snprintf(server.socket, sizeof server.socket, "%s/socket", folder);
    atexit(stop);
    server.pid = process_start(
        (const char *[]){"gpud", "--socket", server.socket, "--device", device, NULL}, -1);

    gpud_connect_options options = {.struct_size = sizeof options, .socket = server.socket};
    uint64_t deadline = clock_now() + 30 * SECOND;
    while (gpud_device_list(&options, &devices) != GPUD_OK) {
        if (waitpid(server.pid, NULL, WNOHANG) == server.pid) {
            server.pid = 0;
            errx(1, "gpud does not start on '%s'", device);
        }
        if (clock_now() > deadline)
            errx(1, "gpud does not answer: %s", gpud_error_message());
        usleep(10000);
    }
    server.device = devices->devices[0];
    return &server;
}
