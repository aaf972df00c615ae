/* gpud-bench: measures gpud beside the direct driver, and beside MPS where there is one.
 *
 * Each row (rows.c) has teams of worker processes run workloads (workload.c): this program as a
 * client of a private daemon, and gpud-bench-direct on the device itself or through MPS. */
#include "proto/clock.h"
#include "tests/bench/faults.h"
#include "tests/bench/loops.h"
#include "tests/bench/mps.h"
#include "tests/bench/report.h"
#include "tests/bench/server.h"
#include "tests/bench/tenancy.h"

#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct effort full = {
    .rounds = ROUND_LIMIT,
    .process_limit = TEAM_LIMIT,
    .copy_bytes = 256 * MIB,
    .warm_up = 50 * MILLISECOND,
    .duration = 200 * MILLISECOND,
    .contest = SECOND,
    .stall_watch = 6 * SECOND,
    .long_job = 300 * MILLISECOND,
    .faults = FAULT_LIMIT,
    .patience = 20 * SECOND,
};

static const struct effort quick = {
    .rounds = 3,
    .process_limit = 2,
    .copy_bytes = 4 * MIB,
    .warm_up = 5 * MILLISECOND,
    .duration = 20 * MILLISECOND,
    .contest = 40 * MILLISECOND,
    .stall_watch = 100 * MILLISECOND,
    .long_job = 10 * MILLISECOND,
    .faults = 4,
    .patience = 60 * SECOND,
};

struct options {
    const char *device;
    const struct effort *effort;
    bool json, no_mps;
    uint64_t only; /* a bit for each chosen row; 0 for all */
};

static void print_help(void) {
    puts(
        "Usage: gpud-bench --device cuda:N|hip:N|cpu [--quick] [--json] [--no-mps] [--only "
        "ROW,...]\n\n"
        "Starts a daemon and measures it beside the direct driver, and on NVIDIA beside a private\n"
        "MPS if nvidia-cuda-mps-control is in PATH. A wrong result fails its row and, once the\n"
        "others are done, the run; a missed target does not.\n\n"
        "  --quick   short rounds, small copies and few processes: checks results, not speed\n"
        "  --json    print JSON at the end, and the table on standard error\n"
        "  --no-mps  leave MPS out\n"
        "  --only    run only these sets or rows:");
    for (size_t i = 0; i < row_count; i++) {
        if (i == 0 || strcmp(rows[i].set, rows[i - 1].set) != 0)
            printf("    %s\n", rows[i].set);
        printf("      %-10s%s\n", rows[i].name, rows[i].title);
    }
}

static uint64_t parse_rows(char *list) {
    uint64_t chosen = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        uint64_t named = 0;
        for (size_t i = 0; i < row_count; i++)
            if (strcmp(rows[i].name, name) == 0 || strcmp(rows[i].set, name) == 0)
                named |= UINT64_C(1) << i;
        if (!named)
            errx(2, "there is no row '%s'; --help lists them", name);
        chosen |= named;
    }
    return chosen;
}

static struct options parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},
        {"only", required_argument, NULL, 'o'},
        {"quick", no_argument, NULL, 'q'},
        {"json", no_argument, NULL, 'j'},
        {"no-mps", no_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct options options = {.effort = &full};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'd':
            options.device = optarg;
            break;
        case 'o':
            options.only |= parse_rows(optarg);
            break;
        case 'q':
            options.effort = &quick;
            break;
        case 'j':
            options.json = true;
            break;
        case 'm':
            options.no_mps = true;
            break;
        case 'h':
            print_help();
            exit(0);
        default:
            errx(2, "see --help");
        }
    }
    if (optind < argc)
        errx(2, "unexpected argument '%s'; see --help", argv[optind]);
    if (!options.device)
        errx(2, "name a device, such as --device cuda:0; see --help");
    return options;
}

/* Sizes the kernels on the device itself, so that every side runs the same. */
static struct workload_sizes calibrate(struct team *direct, const struct effort *effort) {
    direct->sizes.copy_bytes = effort->copy_bytes;
    direct->sizes.hog_blocks = tenancy_hog_blocks(server.device);
    struct worker *worker = team_hire(direct, WORKLOAD_IDLE, (struct tenant){0});
    team_ask(direct, (struct crew){worker, 1}, ORDER_CALIBRATE);
    struct workload_sizes sizes = worker->answer.sizes;
    team_dismiss(direct);
    if (direct->failed)
        errx(1, "cannot size the kernels for this device");
    sizes.long_job_ticks = sizes.job_ticks * effort->long_job / (JOB_MICROSECONDS * MICROSECOND);
    return sizes;
}

static void open_side(struct team *team) {
    team->failed = false;
    if (team->side == SIDE_GPUD && !server.pid && !server_start(NULL))
        team_fail(team, "the daemon does not start");
    if (team->side == SIDE_MPS && !mps_start())
        team_fail(team, "MPS does not start");
}

/* A service that had a failure is stopped, so that the next row gets a new one. */
static void close_side(struct team *team, struct result *result) {
    /* Only a worker that may die can take the server along. */
    if (team->side == SIDE_MPS && !team->failed && !team->workers[0].may_die && !mps_has_served())
        team_fail(team, "MPS lists no server, so these figures may be of direct processes");
    team_dismiss(team);
    result->failed[team->side] = team->failed;
    if (team->failed && team->side == SIDE_GPUD)
        server_stop();
    if (team->failed && team->side == SIDE_MPS)
        mps_stop(true);
}

static struct result measure(const struct row *row, const struct effort *effort, struct team *teams,
                             size_t team_count) {
    struct result result = {row};
    for (size_t side = 0; side < SIDE_COUNT; side++)
        for (size_t metric = 0; metric < METRIC_COUNT; metric++)
            result.metrics[side][metric] = NAN;

    for (size_t side = 0; side < team_count; side++)
        open_side(&teams[side]);
    if (!row->scene)
        loops_measure(teams, team_count, effort, &result);
    for (size_t side = 0; side < team_count; side++) {
        if (row->scene && !teams[side].failed)
            row->scene(&teams[side], effort, result.metrics[side]);
        close_side(&teams[side], &result);
    }
    return result;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "worker") == 0)
        return worker_main(argc - 2, argv + 2);

    struct options options = parse_options(argc, argv);
    const struct effort *effort = options.effort;
    server_open(options.device);
    /* A copy, as the device is described anew whenever the daemon starts. */
    static char device[32];
    snprintf(device, sizeof device, "%s", server.device->id);
    bool has_mps = !options.no_mps && strstr(device, "cuda:") == device && mps_is_installed();

    static struct team teams[SIDE_COUNT] = {
        {SIDE_GPUD, {"gpud-bench", "worker", server.socket, server.folder}},
        {SIDE_DIRECT, {"gpud-bench-direct", device, server.folder}},
        {SIDE_MPS, {"gpud-bench-direct", device, server.folder}, mps_variable},
    };
    for (size_t side = 0; side < SIDE_COUNT; side++)
        teams[side].patience = effort->patience;
    struct workload_sizes sizes = calibrate(&teams[SIDE_DIRECT], effort);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        teams[side].sizes = sizes;

    struct report report =
        report_begin(options.json, has_mps, server.device, effort->rounds, &sizes);
    bool failed = false;
    for (size_t i = 0; i < row_count; i++) {
        if (options.only && !(options.only & UINT64_C(1) << i))
            continue;
        size_t team_count = has_mps && rows[i].with_mps ? SIDE_COUNT : SIDE_MPS;
        struct result result = measure(&rows[i], effort, teams, team_count);
        report_add(&report, &result);
        for (size_t side = 0; side < SIDE_COUNT; side++)
            failed |= result.failed[side];
    }
    report_end(&report);
    mps_stop(false);
    return failed;
}
