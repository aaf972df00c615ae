/* One program is the supervisor and, started again with --child, each of its children. */
#include "daemon/conv/search/main.h"
#include "daemon/compiler/compiler.h"
#include "daemon/context/main.h"
#include "daemon/device/probe.h"
#include "daemon/ipc/internal.h"
#include "daemon/ipc/log.h"
#include "daemon/sandbox/sandbox.h"
#include "daemon/supervisor/checks.h"
#include "daemon/supervisor/main.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define EXIT_USAGE 2

static int run_with_device(const char *role, int (*child_main)(void)) {
    SCOPED_ERROR(error);
    if (sandbox_enter_device(&error))
        return child_main();
    log_line("%s: %s", role, error_text(&error));
    return EXIT_FAILURE;
}

static int run_child(const char *role) {
    static const struct {
        const char *role, *process_name;
        int (*main)(void);
        bool opens_device; /* the compiler confines itself, once it is told its directory */
    } children[] = {
        {"context", "gpud-context", context_main, true},
        {"standby", "gpud-standby", context_main, true},
        {"compiler", "gpud-compiler", compiler_main, false},
        {"search", "gpud-search", search_main, true},
        {"probe", "gpud-probe", probe_main, true},
    };
    fcntl(PARENT_FD, F_SETFD, FD_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        if (strcmp(role, children[i].role) == 0) {
            prctl(PR_SET_NAME, children[i].process_name);
            /* If the supervisor has died before this, the child finds its socket closed. A context
             * may outlive it; see sandbox/parent_death.h. */
            if (children[i].main != context_main)
                prctl(PR_SET_PDEATHSIG, SIGKILL);
            return children[i].opens_device ? run_with_device(role, children[i].main)
                                            : children[i].main();
        }
    }
    log_line("--child is for the daemon's own use");
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    if (argc == 3 && strcmp(argv[1], "--child") == 0)
        return run_child(argv[2]);

    SCOPED_ERROR(error);
    struct daemon_options options;
    switch (daemon_options_parse(&options, argc, argv, &error)) {
    case OPTIONS_RUN:
        if (options.checked_version)
            return supervisor_check_successor(&options);
        if (options.checks_config)
            return supervisor_check_config(&options);
        sandbox_report();
        supervisor_main(&options);
    case OPTIONS_ANSWERED:
        return EXIT_SUCCESS;
    default:
        log_line("%s; see gpud --help", error_text(&error));
        return EXIT_USAGE;
    }
}
