/* gpud-conformance: one suite, written against gpud.h, that every device must pass. */
#include "daemon.h"
#include "replacer.h"
#include "suite.h"

#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* The build lists the files of cases/. */
#define EACH_GROUP(name) extern const struct group name##_group;
#include "groups.def"
#undef EACH_GROUP

static const struct group *const groups[] = {
#define EACH_GROUP(name) &name##_group,
#include "groups.def"
#undef EACH_GROUP
};

static const char usage[] =
    "Usage: gpud-conformance [OPTION]...\n"
    "  --device DEVICE          as gpud takes it; else $GPUD_TEST_DEVICE, else cpu\n"
    "  --transport ring|socket  what carries the requests; ring by default\n"
    "  --filter PATTERN         only tests whose GROUP/NAME holds this shell pattern\n"
    "  --exclude PATTERN        leave such tests out\n"
    "  --check                  have every kernel checked\n"
    "  --replace                give the contexts new processes at random moments\n"
    "  --seed NUMBER            repeat a run's random data\n"
    "  --socket PATH            use a running daemon rather than start one\n"
    "  --small                  tiny sizes and counts, for an emulator\n";

static const char *filter = "", *excluded;

static noreturn void refuse(const char *complaint, const char *value) {
    fprintf(stderr, "gpud-conformance: %s '%s'\n%s", complaint, value, usage);
    exit(2);
}

static void take_option(int option, const char *value) {
    char *end = NULL;
    switch (option) {
    case 'd':
        settings.device = value;
        break;
    case 't':
        settings.no_ring = strcmp(value, "socket") == 0;
        if (!settings.no_ring && strcmp(value, "ring") != 0)
            refuse("there is no transport", value);
        break;
    case 'f':
        filter = value;
        break;
    case 'x':
        excluded = value;
        break;
    case 'r':
        settings.seed = strtoull(value, &end, 10);
        if (end == value || *end)
            refuse("the seed must be a number, not", value);
        break;
    case 's':
        settings.socket = value;
        break;
    case 'c':
        settings.check = true;
        break;
    case 'p':
        settings.replaces = true;
        break;
    case 'm':
        settings.small = true;
        break;
    default:
        fputs(usage, option == 'h' ? stdout : stderr);
        exit(option == 'h' ? 0 : 2);
    }
}

static void parse_command_line(int argc, char **argv) {
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"transport", required_argument, NULL, 't'},
                                            {"filter", required_argument, NULL, 'f'},
                                            {"exclude", required_argument, NULL, 'x'},
                                            {"seed", required_argument, NULL, 'r'},
                                            {"socket", required_argument, NULL, 's'},
                                            {"small", no_argument, NULL, 'm'},
                                            {"check", no_argument, NULL, 'c'},
                                            {"replace", no_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        take_option(option, optarg);
    if (optind < argc)
        refuse("unexpected argument", argv[optind]);
    if (!settings.device)
        settings.device = getenv("GPUD_TEST_DEVICE");
    if (!settings.device && !settings.socket)
        settings.device = "cpu";
}

static bool holds(const char *name, const char *part) {
    char pattern[256];
    snprintf(pattern, sizeof pattern, "*%s*", part);
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool selected(const struct group *group, const struct CMUnitTest *test) {
    char name[256];
    snprintf(name, sizeof name, "%s/%s", group->name, test->name);
    return holds(name, filter) && !(excluded && holds(name, excluded));
}

static bool run_selected(void) {
    static struct CMUnitTest tests[1024];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (size_t j = 0; j < groups[i]->count; j++)
            if (selected(groups[i], &groups[i]->tests[j]))
                tests[count++] = groups[i]->tests[j];
    if (count == 0) {
        fprintf(stderr, "gpud-conformance: no test matches '%s'\n", filter);
        return false;
    }
    printf("%s (%s, %s, waves of %" PRIu64 ") over the %s, with --seed %" PRIu64 "\n", device->id,
           device->name, device->arch, device->wave_size, settings.no_ring ? "socket" : "ring",
           settings.seed);
    return _cmocka_run_group_tests("conformance", tests, count, NULL, NULL) == 0;
}

/* Without them, each test that waits for a second process would run into its time limit. */
static bool has_kernels(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/conformance-kernels", settings.directory);
    if (access(path, X_OK) == 0)
        return true;
    fprintf(stderr, "gpud-conformance: cannot open %s; copy it along with this program\n", path);
    return false;
}

static bool run_suite(void) {
    pid_t replacer = settings.replaces ? replacer_start() : 0;
    bool passed = replacer >= 0 && suite_begin() && run_selected();
    if (replacer > 0)
        passed &= replacer_stop(replacer);
    return suite_end() && passed;
}

int main(int argc, char **argv) {
    static char program[PATH_MAX];
    uint32_t seed = 0;
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 ||
        getrandom(&seed, sizeof seed, 0) < 0) {
        perror("gpud-conformance");
        return 1;
    }
    settings.directory = dirname(program);
    settings.seed = seed;
    parse_command_line(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!has_kernels())
        return 1;
    if (settings.socket)
        return run_suite() ? 0 : 1;

    static struct daemon daemon;
    settings.socket = daemon.socket;
    bool passed = daemon_start(&daemon, settings.directory, settings.device) && run_suite();
    return daemon_stop(&daemon, !passed) && passed ? 0 : 1;
}
