#include "connection.h"

#include "common/failure.h"

#include <stdlib.h>

static gpud_connect_options options = {.struct_size = sizeof options};
static bool isolate, check;

const struct option connection_options[] = {
    {"--socket", "PATH", "the daemon's socket; else $GPUD_SOCKET, the system's, the user's",
     option_take_text, &options.socket},
    {"--device", "DEVICE", "hip:1, a kind or a position; else $GPUD_DEVICE, the first",
     option_take_text, &options.device},
    {"--context", "NAME", "which of your contexts; else $GPUD_CONTEXT, scratch", option_take_text,
     &options.context},
    {"--isolate", NULL, "use a context that no other client shares", option_take_flag, &isolate},
    {0}};

const struct option connection_run_options[] = {
    {"--check", NULL, "fail if the kernel writes just outside a buffer", option_take_flag, &check},
    {0}};

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

bool connection_ask(daemon_attempt *attempt, void *result) {
    if (options.socket || is_set("GPUD_SOCKET"))
        return succeeds(attempt(&options, result));
    return autostart_reach(attempt, &options, result);
}

static gpud_status attempt_connect(const gpud_connect_options *chosen, void *connection) {
    return gpud_connect(chosen, connection);
}

static gpud_status attempt_list(const gpud_connect_options *chosen, void *list) {
    return gpud_device_list(chosen, list);
}

bool connection_open(gpud_connection **connection) {
    /* Not the library's default, so that an experiment cannot take down the user's services. */
    if (!options.context && !is_set("GPUD_CONTEXT"))
        options.context = "scratch";
    options.flags = (isolate ? GPUD_CONNECT_ISOLATE : 0U) | (check ? GPUD_CONNECT_CHECK : 0U);
    return connection_ask(attempt_connect, connection);
}

bool connection_list_devices(const gpud_device_list_info **list) {
    return connection_ask(attempt_list, list);
}
