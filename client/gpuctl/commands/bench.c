/* The measuring is done by gpud-bench, which needs more of the project than gpud.h. */
#include "commands/command.h"
#include "common/atomic_file.h"
#include "common/connection.h"
#include "common/escape.h"
#include "common/failure.h"
#include "common/json_output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DOCUMENT_FD = 3,
    ARGUMENT_LIMIT = 16
};

static struct string_list only;
static bool list, quick, smoke, mps, private_daemon;
static const char *save_path;
static uint64_t patience_microseconds;
static pid_t helper;

static const struct option_spec bench_options[] = {
    {"--only", "ROW,...", "these rows or sets; by default the set 'speed'", option_take_list,
     &only},
    {"--list", NULL, "show the rows and their sets", option_take_flag, &list},
    {"--quick", NULL, "fewer and shorter rounds", option_take_flag, &quick},
    {"--smoke", NULL, "tiny sizes, which check the results but not the speed", option_take_flag,
     &smoke},
    {"--mps", NULL, "also measure a private instance of NVIDIA's MPS", option_take_flag, &mps},
    {"--private", NULL, "start a daemon for this run, as the set 'tenancy' needs", option_take_flag,
     &private_daemon},
    {"--save", "FILE", "write the JSON there, anew after each row", option_take_text, &save_path},
    {"--patience", "SECONDS", "give up a round that is this late; 30 by default",
     option_take_seconds, &patience_microseconds},
    {0}};

static const char *effort_name(void) {
    if (smoke)
        return "smoke";
    return quick ? "quick" : "full";
}

/* Fills in gpud-bench's command line. False if some text is not UTF-8, which JSON cannot hold. */
static bool write_arguments(char *arguments[ARGUMENT_LIMIT]) {
    const char *rows = only.count ? only.items[0] : "speed";
    for (size_t i = 1; i < only.count; i++)
        rows = arena_printf("%s,%s", rows, only.items[i]);
    const char *const options[][2] = {
        {"only", escape_invalid(rows)},
        {"effort", effort_name()},
        {"timeout-microseconds", arena_printf("%" PRIu64, patience_microseconds)},
        {"program", private_daemon ? own_program_find("gpud") : NULL},
        {"gpuctl", own_program_find("gpuctl")},
        {"socket", connection_settings.socket},
        {"device", connection_settings.device},
        {"context", connection_settings.context},
    };
    *arguments++ = (char *)own_program_find("gpud-bench");
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *name = options[i][0], *value = options[i][1];
        if (!value)
            continue;
        if (strcmp(escape_invalid(value), value) != 0 && strcmp(name, "gpuctl") != 0)
            return false;
        *arguments++ = arena_printf("--%s=%s", name, value);
    }
    if (list)
        *arguments++ = (char *)"--list";
    if (mps)
        *arguments++ = (char *)"--mps";
    *arguments = NULL;
    return true;
}

static void pass_on(int number) {
    kill(helper, number);
}

/* An interrupted helper tidies up, and still reports the rows that it has finished. */
static void pass_signals_on(void) {
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action = {.sa_handler = pass_on, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &action, NULL);
}

static bool start_helper(char *const *arguments, int document) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, document, DOCUMENT_FD);
    if (json_output_enabled)
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the exit status would be lost */
    int error = posix_spawnp(&helper, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return !error ||
           fail("cannot start gpud-bench, which belongs in libexec/gpud: %s", strerror(error));
}

static void save(const json_t *document) {
    if (json_dump_file(document, save_path, JSON_INDENT(1) | JSON_REAL_PRECISION(6)) < 0)
        failure_set_errno("cannot write %s", save_path);
}

/* Each document holds all that the one before did. Returns the last, and closes `fd`. */
static json_t *follow_documents(int fd) {
    FILE *stream = fdopen(fd, "r");
    if (!stream) {
        close(fd);
        return NULL;
    }
    json_t *last = NULL;
    for (json_t *next; (next = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL)); last = next) {
        json_decref(last);
        if (save_path && !json_object_get(next, "problem"))
            save(next);
    }
    fclose(stream);
    return last;
}

static bool take_document(json_t *document, int status) {
    if (!document)
        return fail("gpud-bench has ended without a result");
    const char *key;
    json_t *value;
    json_object_foreach(document, key, value) {
        if (strcmp(key, "problem") == 0)
            failure_set(WEXITSTATUS(status) == EXIT_USAGE ? EXIT_USAGE : EXIT_FAILED, "%s",
                        json_string_value(value));
        else if (json_output_enabled)
            json_output_add(key, json_incref(value));
    }
    json_decref(document);
    return status == 0 ? !failure_get()->message : fail("gpud-bench has ended before its time");
}

static bool run(const struct string_list *operands) {
    (void)operands;
    if (!option_refuse("bench", "--isolate"))
        return false;
    if (quick && smoke)
        return fail_usage("--quick and --smoke exclude each other");
    if (private_daemon && connection_settings.socket)
        return fail_usage("--private starts a daemon, so it takes no --socket");
    struct atomic_file *writable;
    if (save_path && !atomic_file_plan(save_path, &writable))
        return false;
    char *arguments[ARGUMENT_LIMIT];
    if (!write_arguments(arguments))
        return fail_usage("bench needs names and paths in UTF-8");
    /* Starts the user's daemon, if any other command would. */
    SCOPED_INFO(gpud_device_list_info, devices);
    if (!list && !private_daemon && !connection_list_devices(&devices))
        return false;

    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno("cannot create a pipe");
    bool started = start_helper(arguments, ends[1]);
    close(ends[1]);
    if (!started) {
        close(ends[0]);
        return false;
    }
    pass_signals_on();
    json_t *document = follow_documents(ends[0]);
    waitpid(helper, &status, 0);
    return take_document(document, status);
}

const struct command command_bench = {
    .name = "bench",
    .operands = "",
    .summary = "Measure gpud beside the direct driver",
    .details =
        "The speed rows take about a minute. They work in your context 'bench' of the daemon,\n"
        "and up to 8 processes open the device directly. Two sets run only when they are named:\n"
        "'growth' checks that ten times the count costs about ten times, and 'tenancy' hogs the\n"
        "device and makes it fault. A wrong result fails its row and, once the others are done,\n"
        "the command; a missed target does not. With --json the table goes to stderr.\n",
    .options = (const struct option_spec *const[]){bench_options, NULL},
    .scope = SCOPE_CONTEXT,
    .run = run,
};
