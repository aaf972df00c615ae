#include "commands/command.h"
#include "common/connection.h"
#include "common/escape.h"
#include "common/failure.h"
#include "common/json_output.h"
#include "common/output.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#define POLL_MICROSECONDS 10000

static bool only_contexts, returns_early;

static const struct option_spec restart_options[] = {
    {"--contexts", NULL, "keep the supervisor, and give each context a new process",
     option_take_flag, &only_contexts},
    {"--no-wait", NULL, "return once the installed program has agreed", option_take_flag,
     &returns_early},
    {0}};

static void show(const gpud_daemon_info *daemon) {
    if (json_output_enabled) {
        json_output_add("release", json_from_text(daemon->release));
        json_output_add("clients", json_from_count(daemon->clients));
        json_output_add("contexts", json_from_count(daemon->contexts));
    } else {
        output_note("gpud %s is serving. Clients: %" PRIu64 ". Contexts: %" PRIu64 ".",
                    escape_line(daemon->release), daemon->clients, daemon->contexts);
    }
}

static uint64_t microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static bool run(const struct string_list *operands) {
    (void)operands;
    uint64_t start = microseconds_now();
    if (!succeeds(
            gpud_daemon_restart(&connection_settings, only_contexts ? GPUD_RESTART_CONTEXTS : 0)))
        return false;
    while (!returns_early) {
        SCOPED_INFO(gpud_daemon_info, daemon);
        gpud_status status = gpud_daemon_describe(&connection_settings, &daemon);
        /* The old supervisor hangs up as it leaves. */
        if (status != GPUD_DISCONNECTED && !succeeds(status))
            return false;
        if (daemon && !(daemon->flags & GPUD_DAEMON_RESTARTING)) {
            if (!only_contexts && daemon->uptime_microseconds > microseconds_now() - start)
                return fail("the installed program did not start, and the old daemon goes on; its "
                            "log says why");
            show(daemon);
            break;
        }
        usleep(POLL_MICROSECONDS);
    }
    return true;
}

const struct command command_restart = {
    .name = "restart",
    .operands = "",
    .summary = "Start the installed gpud in the daemon's place, and keep all clients",
    .details =
        "For admins. Each context moves once its running kernels have ended. If the installed\n"
        "program cannot take over, the daemon goes on as it is.\n",
    .options = (const struct option_spec *const[]){restart_options, NULL},
    .run = run,
};
