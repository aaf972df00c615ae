#include "bench/benchmarks/loops.h"

#include "bench/harness/process.h"
#include "bench/harness/server.h"
#include "util/clock.h"

#include <math.h>

/* Returns how many cores the run kept busy, or NAN where that cannot be seen. */
static double run_metered(struct worker_group *group, struct worker_span span, uint64_t warm_up,
                          uint64_t duration) {
    struct cpu_meter meter = {0};
    bool with_daemon = backend_uses_gpud(group->backend);
    if (with_daemon && server.pid)
        cpu_meter_watch_family(&meter, server.pid);
    for (size_t i = 0; i < span.count; i++)
        cpu_meter_watch(&meter, span.workers[i].pid);

    uint64_t start = clock_now() + warm_up, stop = start + duration;
    group_start(group, span, start, stop);
    sleep_until(start);
    uint64_t began = clock_now();
    bool visible = cpu_meter_start(&meter) && (server.pid || !with_daemon);
    sleep_until(stop);
    uint64_t used = cpu_meter_read(&meter);
    /* On a busy machine, this process can wake when the run is all but over. */
    return visible && began < start + duration / 2 ? (double)used / (double)(clock_now() - began)
                                                   : NAN;
}

/* All the steps, over the time from the first to the last, with the worst worker's latencies. */
static struct answer sum_up(struct worker_span span) {
    struct answer all = span.workers[0].answer;
    for (size_t i = 1; i < span.count; i++) {
        const struct answer *one = &span.workers[i].answer;
        all.steps += one->steps;
        all.items += one->items;
        all.began = MIN(all.began, one->began);
        all.ended = MAX(all.ended, one->ended);
        all.p50 = MAX(all.p50, one->p50);
        all.p99 = MAX(all.p99, one->p99);
    }
    return all;
}

void loops_run(struct worker_group *group, const struct variant *variant, uint64_t warm_up,
               uint64_t duration, double *metrics) {
    struct worker_span span = group_resize(group, variant->processes);
    for (size_t i = 0; i < span.count; i++)
        span.workers[i].workload = variant->workload;
    group->sizes.amount = variant->amount;
    group_call(group, span, COMMAND_PREPARE);
    if (group->failed)
        return;
    metrics[METRIC_CPU] = 100 * run_metered(group, span, warm_up, duration);
    group_call(group, span, COMMAND_REPORT);
    struct answer all = sum_up(span);
    metrics[METRIC_AMOUNT] = (double)variant->amount;
    metrics[METRIC_P50] = all.p50 / MICROSECOND;
    metrics[METRIC_P99] = all.p99 / MICROSECOND;
    metrics[METRIC_RATE] = answer_rate(&all);
    metrics[METRIC_CPU_TIME] =
        metrics[METRIC_CPU] / 100 / metrics[METRIC_RATE] * SECOND / MICROSECOND;
    metrics[METRIC_BANDWIDTH] = all.steps ? (double)group->sizes.copy_bytes / all.p50 : 0;
}

void loops_run_once(struct worker_group *group, const struct variant *variant, uint64_t warm_up,
                    double *metrics) {
    struct worker_span span = group_resize(group, variant->processes);
    struct worker_span timed = {span.workers, 1}, neighbours = {span.workers + 1, span.count - 1};
    for (size_t i = 0; i < span.count; i++)
        span.workers[i].workload = i == 0 ? variant->workload : WORKLOAD_LAUNCH;
    group->sizes.amount = variant->amount;
    group_call(group, span, COMMAND_PREPARE);
    uint64_t start = clock_now() + warm_up;
    group_start(group, neighbours, start, UNTIL_NEXT_COMMAND);
    sleep_until(start);
    group_start(group, timed, start, start);
    group_call(group, timed, COMMAND_REPORT);
    group_call(group, neighbours, COMMAND_REPORT);
    metrics[METRIC_AMOUNT] = (double)variant->amount;
    metrics[METRIC_COST] = timed.workers->answer.worst / MILLISECOND;
    metrics[METRIC_NEIGHBOUR] = neighbours.count ? answer_rate(&neighbours.workers->answer) : NAN;
}
