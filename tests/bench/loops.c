#include "tests/bench/loops.h"

#include "proto/clock.h"
#include "tests/bench/process.h"
#include "tests/bench/server.h"
#include "tests/bench/statistics.h"

/* Returns how many cores the run kept busy. */
static double run_metered(struct team *team, struct crew crew, const struct effort *effort) {
    struct cpu_meter meter = {0};
    for (size_t i = 0; i < crew.count; i++)
        cpu_meter_watch(&meter, crew.workers[i].pid);
    if (team->side == SIDE_GPUD)
        cpu_meter_watch_family(&meter, server.pid);

    uint64_t start = clock_now() + effort->warm_up, stop = start + effort->duration;
    team_start(team, crew, start, stop);
    sleep_until(start);
    uint64_t began = clock_now();
    cpu_meter_start(&meter);
    sleep_until(stop);
    uint64_t used = cpu_meter_read(&meter);
    return (double)used / (double)(clock_now() - began);
}

/* All the steps, over the time from the first to the last, with the worst worker's latencies. */
static struct answer sum_up(struct crew crew) {
    struct answer all = crew.workers[0].answer;
    for (size_t i = 1; i < crew.count; i++) {
        const struct answer *one = &crew.workers[i].answer;
        all.steps += one->steps;
        all.began = MIN(all.began, one->began);
        all.ended = MAX(all.ended, one->ended);
        all.p50 = MAX(all.p50, one->p50);
        all.p99 = MAX(all.p99, one->p99);
    }
    return all;
}

static void run_round(struct team *team, const struct effort *effort, size_t round,
                      double metrics[METRIC_COUNT][ROUND_LIMIT]) {
    struct crew crew = {team->workers, team->size};
    team_ask(team, crew, ORDER_PREPARE);
    if (team->failed)
        return;
    metrics[METRIC_CPU][round] = 100 * run_metered(team, crew, effort);
    team_ask(team, crew, ORDER_REPORT);
    struct answer all = sum_up(crew);
    metrics[METRIC_P50][round] = all.p50 / MICROSECOND;
    metrics[METRIC_P99][round] = all.p99 / MICROSECOND;
    metrics[METRIC_RATE][round] = answer_rate(&all);
    metrics[METRIC_BANDWIDTH][round] = all.steps ? (double)team->sizes.copy_bytes / all.p50 : 0;
}

void loops_measure(struct team *teams, size_t team_count, const struct effort *effort,
                   struct result *result) {
    const struct row *row = result->row;
    result->processes = MIN(row->processes, effort->process_limit);
    for (size_t side = 0; side < team_count; side++) {
        struct team *team = &teams[side];
        while (team->size < result->processes)
            team_hire(team, row->workload, (struct tenant){.over_socket = row->over_socket});
        /* No team may still be starting while another is timed. */
        team_ask(team, (struct crew){team->workers, team->size}, ORDER_PREPARE);
    }

    double rounds[SIDE_COUNT][METRIC_COUNT][ROUND_LIMIT] = {0};
    for (size_t round = 0; round < effort->rounds; round++)
        for (size_t side = 0; side < team_count; side++)
            run_round(&teams[side], effort, round, rounds[side]);

    for (size_t side = 0; side < team_count; side++)
        for (size_t metric = 0; metric < METRIC_COUNT && !teams[side].failed; metric++)
            result->metrics[side][metric] = quantile(rounds[side][metric], effort->rounds, 0.5);
}
