#include "bench/harness/server.h"

#include "bench/harness/process.h"
#include "util/clock.h"
#include "util/file.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A socket's path is short. */
#define DIRECTORY_SIZE 96
#define PATH_SIZE sizeof server.environment.code

struct server server;

static struct server_choice chosen;
static char directory[DIRECTORY_SIZE];
static gpud_connect_options address = {.struct_size = sizeof address};

static void put_file(const char *name, const void *data, size_t size, char path[PATH_SIZE]) {
    snprintf(path, PATH_SIZE, "%s/%s", directory, name);
    unlink(path);
    SCOPED_ERROR(error);
    if (!file_write(path, data, size, &error))
        errx(1, "%s", error_text(&error));
}

void server_stop(void) {
    if (!server.is_private)
        return;
    /* SIGTERM would let a hanging benchmark's work finish. */
    if (server.pid > 0 && kill(server.pid, SIGINT) == 0)
        process_reap(server.pid, clock_now() + 3 * SECOND);
    server.pid = 0;
}

static bool await_answer(void) {
    uint64_t deadline = clock_now() + 30 * SECOND;
    const gpud_device_list_info *devices;
    while (gpud_device_list(&address, &devices) != GPUD_OK) {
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
    return true;
}

bool server_start(const char *config) {
    server_stop();
    /* Even an empty file keeps the node's own from being read. */
    char path[PATH_SIZE];
    put_file("gpud.conf", config ? config : "", config ? strlen(config) : 0, path);
    if (chmod(directory, config ? 0711 : 0700) < 0)
        err(1, "cannot set the mode of %s", directory);
    const char *command[] = {chosen.program, "--socket", address.socket,
                             "--config",     path,       chosen.device ? "--device" : NULL,
                             chosen.device,  NULL};
    char cache[PATH_SIZE];
    snprintf(cache, sizeof cache, "CACHE_DIRECTORY=%s/cache", directory);
    server.pid = process_start(command, -1, cache);
    return await_answer();
}

bool server_restart(void) {
    if (gpud_daemon_restart(&address, 0) != GPUD_OK)
        return false;
    for (uint64_t end = clock_now() + 60 * SECOND; clock_now() < end; usleep(10000)) {
        const gpud_daemon_info *daemon = NULL;
        bool is_done = gpud_daemon_describe(&address, &daemon) == GPUD_OK &&
                       !(daemon->flags & GPUD_DAEMON_RESTARTING);
        gpud_info_free(daemon);
        if (is_done)
            return true;
    }
    return false;
}

static void server_close(void) {
    server_stop();
    directory_remove(directory);
    gpud_info_free(server.device);
}

static bool make_directory(struct error *error) {
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/' ||
        strlen(parent) + sizeof "/gpud-bench-XXXXXX" > sizeof directory)
        parent = "/tmp";
    snprintf(directory, sizeof directory, "%s/gpud-bench-XXXXXX", parent);
    if (!mkdtemp(directory))
        return fail_errno(error, "cannot create a directory in %s", parent);
    atexit(server_close);
    return true;
}

static bool succeeds(gpud_status status, struct error *error) {
    return status == GPUD_OK || fail(error, (enum status)status, "%s", gpud_error_message());
}

static bool find_device(struct error *error) {
    gpud_connect_options options = address;
    options.device = server.is_private ? "0" : chosen.device;
    options.context = chosen.context ? chosen.context : "bench";
    gpud_connection *connection = NULL;
    bool found = succeeds(gpud_connect(&options, &connection), error) &&
                 succeeds(gpud_device_describe(connection, &server.device), error);
    gpud_disconnect(connection);
    if (!found)
        return false;
    struct environment *environment = &server.environment;
    snprintf(environment->context, sizeof environment->context, "%s", options.context);
    snprintf(environment->device, sizeof environment->device, "%s", server.device->id);
    if (server.device->pci_address)
        snprintf(environment->pci_address, sizeof environment->pci_address, "%s",
                 server.device->pci_address);
    environment->wave_size = (unsigned)server.device->wave_size;
    return true;
}

static void find_running_daemon(void) {
    const gpud_daemon_info *daemon;
    if (gpud_daemon_describe(&address, &daemon) != GPUD_OK)
        return;
    /* In a container, that number is some other process's. */
    if (process_is_named((pid_t)daemon->pid, "gpud"))
        server.pid = (pid_t)daemon->pid;
    gpud_info_free(daemon);
}

bool server_compile_kernels(struct error *error) {
    char path[PATH_SIZE];
    put_file("kernels.hip", bench_kernels, strlen(bench_kernels), path);
    const gpud_code_info *code;
    if (!succeeds(gpud_build_file(&address, path, server.device->arch, NULL, &code), error))
        return false;
    put_file("kernels.code", code->code, code->size, server.environment.code);
    gpud_info_free(code);
    return true;
}

bool server_open(const struct server_choice *choice, struct error *error) {
    chosen = *choice;
    server.is_private = chosen.program != NULL;
    if (!make_directory(error))
        return false;
    char *socket = server.environment.socket;
    if (server.is_private)
        snprintf(socket, sizeof server.environment.socket, "%s/socket", directory);
    else if (chosen.socket)
        snprintf(socket, sizeof server.environment.socket, "%s", chosen.socket);
    address.socket = *socket ? socket : NULL;

    if (server.is_private) {
        setenv("GPUD_CONFIG", "/dev/null", 1);
        fprintf(stderr, "gpuctl: starting a private gpud on %s\n", socket);
        if (!server_start(NULL))
            return fail(error, STATUS_NO_DAEMON,
                        "the private gpud does not start; it says why above");
    } else {
        find_running_daemon();
    }
    return find_device(error);
}
