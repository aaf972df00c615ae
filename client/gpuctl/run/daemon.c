#include "run/daemon.h"

#include "common/connection.h"
#include "common/failure.h"
#include "util/text.h"

#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static gpud_status attempt_hold(const gpud_connect_options *options, void *unused) {
    (void)unused;
    return gpud_daemon_hold(options);
}

static const char *slurm_number(const char *variable) {
    const char *value = getenv(variable);
    return value ? arena_strndup(value, strspn(value, "0123456789")) : "";
}

/* A daemon that starts in a job's step has only that step's GPUs, and Slurm kills it with the step.
 * So it gets a socket where the user's other jobs do not find it. */
static bool choose_socket(void) {
    const char *job = slurm_number("SLURM_JOB_ID"), *step = slurm_number("SLURM_STEP_ID");
    char users[PATH_MAX];
    if (!*job)
        return true;
    if (!succeeds(gpud_user_socket(users, sizeof users)))
        return false;
    connection_settings.socket =
        arena_printf("%s/job-%s%s%s.sock", dirname(users), job, *step ? "." : "", step);
    return true;
}

/* The daemon serves other ranks and later runs too, so it must not inherit what is meant for this
 * one: the cores that a launcher has bound it to, or the GPUs that libamdhip64 is to show it. */
static void drop_restrictions(void) {
    cpu_set_t all;
    memset(&all, UCHAR_MAX, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    unsetenv("ROCR_VISIBLE_DEVICES");
    unsetenv("HIP_VISIBLE_DEVICES");
    unsetenv("CUDA_VISIBLE_DEVICES");
}

/* In a child, so that the daemon is not left as the program's. A child that fails returns false,
 * and so reports its failure as gpuctl; this process then only passes on the exit status. */
static bool start_daemon(void) {
    struct sigaction inherited;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    pid_t child = fork();
    if (child == 0) {
        drop_restrictions();
        if (!autostart_connect(attempt_hold, &connection_settings, NULL))
            return false;
        _exit(EXIT_DONE);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return fail_errno("cannot start gpud");
    sigaction(SIGCHLD, &inherited, NULL);
    if (WIFEXITED(status) && WEXITSTATUS(status) != EXIT_DONE)
        _exit(WEXITSTATUS(status));
    return status == 0 || fail("cannot start gpud: %s", strsignal(WTERMSIG(status)));
}

bool daemon_reach_for_run(void) {
    gpud_status status = gpud_daemon_hold(&connection_settings);
    if (!autostart_is_needed(status) || connection_names_socket())
        return succeeds(status);
    return choose_socket() && start_daemon() && succeeds(gpud_daemon_hold(&connection_settings));
}

bool daemon_try_settings(void) {
    gpud_connect_options options = connection_settings;
    bool names_device = options.device || text_is_set(getenv("GPUD_DEVICE"));
    /* A program that names no device may not want the first, which this would open. */
    if (!names_device && options.priority >= 0 && !options.weight)
        return true;
    /* The daemon might not have taken the units back by the time that the program asks. */
    options.reserve_units = 0;
    options.flags = GPUD_CONNECT_NO_RING;
    SCOPED_CONNECTION(connection);
    SCOPED_INFO(gpud_device_info, device);
    if (!succeeds(gpud_connect(&options, &connection)) ||
        !succeeds(gpud_device_describe(connection, &device)))
        return false;
    if (names_device)
        connection_settings.device = arena_printf("%s", device->id);
    return true;
}
