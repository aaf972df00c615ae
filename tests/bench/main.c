/* gpud-bench: measures gpud beside the direct driver.
 *
 * Each row (rows.c) names a workload (workload.c). Two teams of worker processes take turns to run
 * it, so that a drift in the machine's speed reaches both: this program as a client of a private
 * daemon, and gpud-bench-direct on the device itself. */
#include "proto/clock.h"
#include "proto/macros.h"
#include "tests/bench/report.h"
#include "tests/bench/server.h"
#include "tests/bench/statistics.h"
#include "tests/bench/worker.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#define ROUND_LIMIT 5

struct effort {
    size_t rounds, process_limit;
    uint64_t copy_bytes, warm_up, duration;
};

static const struct effort full = {ROUND_LIMIT, TEAM_LIMIT, 256 * MIB, 50 * MILLISECOND,
                                   200 * MILLISECOND};
static const struct effort quick = {3, 2, 4 * MIB, 5 * MILLISECOND, 20 * MILLISECOND};

struct options {
    const char *device;
    const struct effort *effort;
    bool json;
    uint64_t only; /* a bit for each chosen row; 0 for all */
};

static void print_help(void) {
    puts("Usage: gpud-bench --device cuda:N|hip:N|cpu [--quick] [--json] [--only ROW,...]\n\n"
         "Starts a daemon and measures it beside the direct driver. A wrong result fails the run;\n"
         "a missed target does not.\n\n"
         "  --quick  short rounds, small copies and few processes: checks results, not speed\n"
         "  --json   print JSON instead of a table\n"
         "  --only   run only these rows:");
    for (size_t i = 0; i < row_count; i++)
        printf("             %-10s%s\n", rows[i].name, rows[i].title);
}

static uint64_t parse_rows(char *list) {
    uint64_t chosen = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        size_t i = 0;
        while (i < row_count && strcmp(rows[i].name, name) != 0)
            i++;
        if (i == row_count)
            errx(2, "there is no row '%s'; --help lists them", name);
        chosen |= UINT64_C(1) << i;
    }
    return chosen;
}

static struct options parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'}, {"only", required_argument, NULL, 'o'},
        {"quick", no_argument, NULL, 'q'},        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},         {0},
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

static void take_medians(double rounds[][METRIC_COUNT], size_t count, double *medians) {
    for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
        double values[ROUND_LIMIT];
        for (size_t i = 0; i < count; i++)
            values[i] = rounds[i][metric];
        medians[metric] = quantile(values, count, 0.5);
    }
}

static struct result measure(const struct row *row, const struct effort *effort,
                             struct workload_sizes sizes, struct team *gpud, struct team *direct) {
    struct round round = {row->workload, sizes, MIN(row->processes, effort->process_limit),
                          effort->warm_up, effort->duration};
    double gpud_rounds[ROUND_LIMIT][METRIC_COUNT] = {0};
    double direct_rounds[ROUND_LIMIT][METRIC_COUNT] = {0};
    for (size_t i = 0; i < effort->rounds; i++) {
        team_run(direct, &round, direct_rounds[i]);
        team_run(gpud, &round, gpud_rounds[i]);
    }
    struct result result = {row, round.processes};
    take_medians(gpud_rounds, effort->rounds, result.gpud);
    take_medians(direct_rounds, effort->rounds, result.direct);
    return result;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "worker") == 0)
        return worker_main(argc - 2, argv + 2);

    struct options options = parse_options(argc, argv);
    const struct server *server = server_start(options.device);
    struct team direct = {"direct", {"gpud-bench-direct", server->device->id}};
    struct team ring = {"gpud", {"gpud-bench", "worker", server->socket, "ring"}, server->pid};
    struct team plain = {"gpud", {"gpud-bench", "worker", server->socket, "socket"}, server->pid};

    struct workload_sizes sizes = {options.effort->copy_bytes, team_calibrate(&direct)};
    struct report report =
        report_begin(options.json, server->device, options.effort->rounds, &sizes);
    for (size_t i = 0; i < row_count; i++) {
        if (options.only && !(options.only & UINT64_C(1) << i))
            continue;
        struct team *gpud = rows[i].over_socket ? &plain : &ring;
        struct result result = measure(&rows[i], options.effort, sizes, gpud, &direct);
        report_add(&report, &result);
    }
    report_end(&report);

    team_dismiss(&direct);
    team_dismiss(&ring);
    team_dismiss(&plain);
    return 0;
}
