#include "tests/bench/server.h"

#include "daemon/common/file.h"
#include "proto/clock.h"
#include "tests/bench/process.h"
#include "tests/bench/side.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH_SIZE 64

struct server server = {.folder = "/tmp/gpud-bench-XXXXXX"};

static const char *device_name;
static const gpud_device_list_info *devices;
static const gpud_connect_options address = {.struct_size = sizeof address,
                                             .socket = server.socket};

static void put_file(const char *name, const void *data, size_t size, char path[PATH_SIZE]) {
    snprintf(path, PATH_SIZE, "%s/%s", server.folder, name);
    unlink(path);
    SCOPED_ERROR(error);
    if (!file_write(path, data, size, &error))
        errx(1, "%s", error_text(&error));
}

void server_stop(void) {
    if (server.pid > 0 && kill(server.pid, SIGTERM) == 0)
        process_reap(server.pid, 10 * SECOND);
    server.pid = 0;
}

static bool await_answer(void) {
    uint64_t deadline = clock_now() + 30 * SECOND;
    const gpud_device_list_info *found;
    while (gpud_device_list(&address, &found) != GPUD_OK) {
        if (waitpid(server.pid, NULL, WNOHANG) == server.pid) {
            server.pid = 0;
            return false;
        }
        if (clock_now() > deadline) {
            warnx("gpud does not answer: %s", gpud_error_message());
            server_stop();
            return false;
        }
        usleep(10000);
    }
    gpud_info_free(devices);
    devices = found;
    server.device = devices->devices[0];
    return true;
}

bool server_start(const char *config) {
    server_stop();
    char path[PATH_SIZE] = "";
    if (config)
        put_file("gpud.conf", config, strlen(config), path);
    if (chmod(server.folder, config ? 0711 : 0700) < 0)
        err(1, "cannot set the mode of %s", server.folder);
    const char *command[] = {"gpud",     "--socket",  server.socket,
                             "--device", device_name, config ? "--config" : NULL,
                             path,       NULL};
    server.pid = process_start(command, -1, NULL);
    return await_answer();
}

static void server_close(void) {
    server_stop();
    folder_remove(server.folder);
    gpud_info_free(devices);
}

void server_open(const char *device) {
    if (!mkdtemp(server.folder))
        err(1, "cannot create %s", server.folder);
    snprintf(server.socket, sizeof server.socket, "%s/socket", server.folder);
    atexit(server_close);
    device_name = device;
    if (!server_start(NULL))
        errx(1, "gpud does not start on '%s'", device);
}

bool server_precompile(void) {
    char path[PATH_SIZE];
    put_file("kernels.hip", bench_kernels, strlen(bench_kernels), path);
    const gpud_code_info *code;
    if (gpud_build_file(&address, path, server.device->arch, NULL, &code) != GPUD_OK)
        return false;
    put_file(SERVER_CODE_FILE, code->code, code->size, path);
    gpud_info_free(code);
    return true;
}
