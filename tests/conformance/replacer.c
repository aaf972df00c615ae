#include "replacer.h"

#include "suite.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define LONGEST_PAUSE_MICROSECONDS 40000
/* A call that is under way starts again in the new process, and a few take this long. */
#define REST_MICROSECONDS 700000
#define REST_INTERVAL 64
#define POLL_MICROSECONDS 1000

static volatile sig_atomic_t stopping;

static void on_signal(int signal) {
    stopping = signal;
}

static bool replace(const gpud_connect_options *options) {
    if (gpud_daemon_restart(options, GPUD_RESTART_CONTEXTS) != GPUD_OK)
        return false;
    for (bool is_done = false; !is_done && !stopping; usleep(POLL_MICROSECONDS)) {
        const gpud_daemon_info *daemon;
        if (gpud_daemon_describe(options, &daemon) != GPUD_OK)
            return false;
        is_done = !(daemon->flags & GPUD_DAEMON_RESTARTING);
        gpud_info_free(daemon);
    }
    return true;
}

static int run(void) {
    gpud_connect_options options = connect_options(0);
    unsigned seed = (unsigned)settings.seed, count = 0;
    /* A device that is slow to open is slow at other calls too, and needs longer pauses. */
    for (useconds_t took = 0; !stopping; count++) {
        usleep((useconds_t)rand_r(&seed) % (LONGEST_PAUSE_MICROSECONDS + took) +
               (count % REST_INTERVAL == REST_INTERVAL - 1 ? REST_MICROSECONDS : 0));
        uint64_t start = uv_hrtime();
        if (!replace(&options)) {
            fprintf(stderr, "gpud-conformance: cannot replace: %s\n", gpud_error_message());
            return EXIT_FAILURE;
        }
        took = (useconds_t)((uv_hrtime() - start) / 1000);
    }
    printf("The contexts were replaced %u times.\n", count);
    return count > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}

pid_t replacer_start(void) {
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal}, NULL);
        _exit(run());
    }
    if (pid < 0)
        perror("fork");
    return pid;
}

bool replacer_stop(pid_t replacer) {
    int status = -1;
    kill(replacer, SIGTERM);
    waitpid(replacer, &status, 0);
    return status == 0;
}
