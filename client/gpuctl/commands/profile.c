#include "commands/command.h"
#include "common/atomic_file.h"
#include "common/connection.h"
#include "common/failure.h"
#include "common/json_output.h"
#include "common/output.h"
#include "profile/summary.h"
#include "profile/trace_file.h"
#include "run/daemon.h"
#include "run/environment.h"
#include "util/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define READ_INTERVAL (20 * MILLISECOND)
/* For the last work of a command that has ended. */
#define PARTING_TIME (2 * SECOND)
#define SIGNAL_STATUS 128

static const char *path;
static uint64_t microseconds;

static const struct option_spec profile_options[] = {
    {"-o", "FILE", "write a trace there, which Perfetto opens", option_take_text, &path},
    {"--for", "TIME", "in place of PROGRAM: record the clients that are running",
     option_take_seconds, &microseconds},
    {0}};

struct recording {
    uint64_t id, clients, dropped;
    struct summary summary;
    struct trace_file trace; /* without a stream unless -o is given */
    sigset_t signals;        /* blocked, so that they end the recording and not this process */
    pid_t child;             /* 0 once it has ended */
    int status;
    bool has_had_client, is_cut_short;
};

static void take(struct recording *recording, const gpud_profile_info *info) {
    recording->id = info->id;
    recording->clients = info->clients;
    recording->dropped += info->dropped;
    recording->has_had_client |= info->clients > 0 || info->span_count > 0 || info->dropped > 0;
    for (size_t i = 0; i < info->span_count; i++) {
        summary_add(&recording->summary, info->spans[i]);
        if (recording->trace.stream)
            trace_file_add(&recording->trace, info->spans[i]);
    }
}

static bool start(struct recording *recording) {
    SCOPED_INFO(gpud_profile_info, info);
    if (!succeeds(gpud_profile_start(&connection_settings, microseconds ? GPUD_PROFILE_RUNNING : 0,
                                     &info)))
        return false;
    take(recording, info);
    return true;
}

/* The daemon may be gone, and what has been recorded is still worth having. */
static void read_spans(struct recording *recording, uint64_t flags) {
    SCOPED_INFO(gpud_profile_info, info);
    if (recording->id &&
        gpud_profile_read(&connection_settings, recording->id, flags, &info) == GPUD_OK) {
        take(recording, info);
    } else if (recording->id) {
        output_note("gpuctl: the recording stops early: %s", gpud_error_message());
        recording->id = recording->clients = 0;
        recording->is_cut_short = true;
    }
}

static bool spawn(struct recording *recording, const struct string_list *words,
                  const sigset_t *mask) {
    char **argv = arena_calloc(words->count + 1, sizeof *argv);
    memcpy((void *)argv, (const void *)words->items, words->count * sizeof *argv);
    if (!environment_export_socket() ||
        setenv("GPUD_PROFILE", arena_printf("%" PRIu64, recording->id), 1) < 0)
        return fail_errno("cannot set the environment");
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    output_restore();
    int cause = posix_spawnp(&recording->child, argv[0], NULL, &attributes, argv, environ);
    output_prepare();
    posix_spawnattr_destroy(&attributes);
    if (cause)
        failure_set(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, "cannot run %s: %s",
                    argv[0], strerror(cause));
    return cause == 0;
}

/* Returns whether a signal has come. A terminal sends its own to the child too. */
static bool pause_and_read(struct recording *recording) {
    siginfo_t signal;
    bool has_signal =
        sigtimedwait(&recording->signals, &signal, &(struct timespec){0, READ_INTERVAL}) > 0;
    if (has_signal && recording->child && signal.si_code != SI_KERNEL)
        kill(recording->child, signal.si_signo);
    read_spans(recording, 0);
    return has_signal;
}

static void record(struct recording *recording) {
    while (recording->child) {
        pause_and_read(recording);
        if (waitpid(recording->child, &recording->status, WNOHANG) != 0)
            recording->child = 0;
    }
    uint64_t since = clock_now(), limit = microseconds ? microseconds : PARTING_TIME / MICROSECOND;
    while (!pause_and_read(recording) && recording->clients > 0 &&
           (clock_now() - since) / MICROSECOND < limit) {
    }
}

/* Work shows only when it has ended, and a client that is stuck must not look idle. */
static void note_unfinished(void) {
    SCOPED_INFO(gpud_client_list_info, list);
    if (gpud_client_list(&connection_settings, &list) != GPUD_OK)
        return;
    for (size_t i = 0; i < list->count; i++) {
        const gpud_client *client = list->clients[i];
        if (client->queued > 0)
            output_note("gpuctl: not shown: %" PRIu64 " unfinished operations of client %" PRIu64
                        ", which waits for %s",
                        client->queued, client->id, client->waiting_for);
    }
}

/* The command's own output is on stdout. */
static bool report(struct recording *recording, struct atomic_file *file) {
    summary_show(&recording->summary, microseconds ? stdout : stderr);
    if (microseconds)
        note_unfinished();
    if (!microseconds && recording->clients > 0) {
        output_note("gpuctl: the program has left clients or work behind, whose rest is not shown");
        recording->is_cut_short = true;
    }
    if (!recording->has_had_client)
        output_note("gpuctl: the program has made no connection that this profile could record");
    if (json_output_enabled)
        json_output_add("complete", json_boolean(!recording->is_cut_short));
    if (json_output_enabled)
        json_output_add("dropped", json_from_count(recording->dropped));
    else if (recording->dropped)
        output_note("gpuctl: %" PRIu64 " events came too fast or were cut off, and are missing",
                    recording->dropped);
    if (file)
        trace_file_end(&recording->trace, recording->dropped, !recording->is_cut_short);
    return !file || (atomic_file_close(file) && atomic_files_commit());
}

static bool open_trace(const struct string_list *words, struct atomic_file **file, FILE **stream) {
    if (!atomic_file_plan(path, file))
        return false;
    for (size_t i = 0; i < words->count; i++)
        if (atomic_file_replaces(*file, words->items[i]))
            return fail("the trace would overwrite the program's %s; choose another file",
                        words->items[i]);
    return atomic_file_open(*file, stream);
}

static bool run(const struct string_list *operands) {
    if ((operands->count > 0) == (microseconds > 0))
        return fail_usage("profile needs either a program to run or --for TIME");
    struct recording recording = {0};
    struct atomic_file *file = NULL;
    FILE *stream = NULL;
    if ((!microseconds &&
         !(option_refuse("profile PROGRAM", "--json") && daemon_reach_for_run())) ||
        (path && !open_trace(operands, &file, &stream)))
        return false;
    sigset_t before;
    sigemptyset(&recording.signals);
    sigaddset(&recording.signals, SIGINT);
    sigaddset(&recording.signals, SIGTERM);
    sigaddset(&recording.signals, SIGHUP);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &recording.signals, &before);
    uint64_t origin = clock_now();
    if (!start(&recording))
        return false;
    bool ok =
        microseconds
            ? recording.clients > 0 ||
                  fail("there is no client to record: none is running, or another profile has it")
            : spawn(&recording, operands, &before);
    if (ok && stream)
        trace_file_begin(&recording.trace, stream, origin);
    if (ok)
        record(&recording);
    read_spans(&recording, GPUD_PROFILE_END);
    if (!ok || !report(&recording, file))
        return false;
    int status = recording.status;
    failure_keep_exit_status(WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status)
                                                 : WEXITSTATUS(status));
    return true;
}

const struct command command_profile = {
    .name = "profile",
    .operands = "{[--] PROGRAM [ARGUMENT]... | --for TIME}",
    .max_operands = SIZE_MAX,
    .summary = "Show where clients' time goes, on the device and before it",
    .details =
        "Runs the program, and records its connections and its children's. The exit status is\n"
        "the program's. With --for it records your running clients, or as an admin everyone's,\n"
        "until the time is up or Ctrl-C. It prints the device's time by kernel.\n"
        "\n"
        "  gpuctl profile -o trace.json -- python3 serve.py\n"
        "  gpuctl profile -- gpuctl run ./solver\n"
        "  gpuctl profile --for 5s\n",
    .options = (const struct option_spec *const[]){profile_options, NULL},
    .takes_program = true,
    .run = run,
};
