#include "bench/benchmarks/faults.h"

#include "bench/common/statistics.h"
#include "bench/harness/server.h"
#include "util/clock.h"

#define BASELINE_FAULTS 3
#define RESTARTED_CLIENTS 8
#define TIME_LIMIT (200 * SECOND)

/* Milliseconds from each faulting launch. */
struct stats {
    size_t faults, recoveries;
    double to_error[FAULT_LIMIT], to_recovery[FAULT_LIMIT];
};

static void note_times(const struct worker_group *group, struct worker_span faulters,
                       uint64_t since, double *times, size_t *count) {
    for (size_t i = 0; i < faulters.count && !group->failed; i++)
        times[(*count)++] = (double)(faulters.workers[i].answer.sent - since) / MILLISECOND;
}

/* Returns when it was. */
static uint64_t fault(struct worker_group *group, struct worker_span faulters,
                      struct stats *stats) {
    for (size_t i = 0; i < faulters.count; i++)
        faulters.workers[i].may_die = group->backend != BACKEND_GPUD;
    uint64_t time = clock_now();
    group_call(group, faulters, COMMAND_FAULT);
    note_times(group, faulters, time, stats->to_error, &stats->faults);
    return time;
}

static void fault_and_recover(struct worker_group *group, struct worker_span faulters,
                              struct stats *stats) {
    uint64_t time = fault(group, faulters, stats);
    /* With a driver, only a new process recovers. */
    if (group->backend == BACKEND_GPUD)
        group_send(group, faulters, COMMAND_RECOVER);
    else
        group_replace(group, faulters);
    group_call(group, faulters, COMMAND_PREPARE);
    note_times(group, faulters, time, stats->to_recovery, &stats->recoveries);
    group_call(group, faulters, COMMAND_REPORT);
}

static void sum_up(struct stats *stats, double *metrics) {
    metrics[METRIC_FAULTS] = (double)stats->faults;
    if (stats->faults) {
        metrics[METRIC_ERROR_P50] = quantile(stats->to_error, stats->faults, 0.5);
        metrics[METRIC_ERROR_WORST] = quantile(stats->to_error, stats->faults, 1);
    }
    if (stats->recoveries) {
        metrics[METRIC_RECOVERY_P50] = quantile(stats->to_recovery, stats->recoveries, 0.5);
        metrics[METRIC_RECOVERY_WORST] = quantile(stats->to_recovery, stats->recoveries, 1);
    }
}

void faults_scenario(struct worker_group *group, const struct effort *effort, double *metrics) {
    struct worker_span bystander = {
        group_spawn(group, WORKLOAD_BYSTANDER, (struct client_settings){0}), 1};
    struct worker_span faulters = {
        group_spawn(group, WORKLOAD_LAUNCH, (struct client_settings){.own_context = true}), 1};
    group_call(group, (struct worker_span){bystander.workers, 2}, COMMAND_PREPARE);
    group_start(group, bystander, clock_now(), UNTIL_NEXT_COMMAND);
    sleep_until(clock_now() + effort->warm_up);

    struct stats stats = {0};
    if (group->backend == BACKEND_MPS) {
        /* A fault ends all its clients, and it admits no new one until they have all left. */
        bystander.workers->may_die = true;
        fault(group, faulters, &stats);
        sleep_until(clock_now() + effort->contention / 2);
    } else {
        size_t wanted =
            group->backend == BACKEND_GPUD ? effort->faults : MIN(effort->faults, BASELINE_FAULTS);
        for (uint64_t end = clock_now() + TIME_LIMIT;
             !group->failed && stats.faults < wanted && clock_now() < end;)
            fault_and_recover(group, faulters, &stats);
    }
    sum_up(&stats, metrics);

    group_call(group, bystander, COMMAND_REPORT);
    const struct answer *seen = &bystander.workers->answer;
    if (!seen->steps)
        group_fail(group, "the bystander has not reported");
    if (group->failed)
        return;
    metrics[METRIC_CHECKS] = (double)seen->steps;
    metrics[METRIC_WORST] = seen->worst / MILLISECOND;
    metrics[METRIC_FAILED_CALLS] = (double)seen->failed_calls;
    metrics[METRIC_WRONG_BYTES] = (double)seen->wrong_bytes;
    if (group->backend == BACKEND_GPUD && (seen->failed_calls || seen->wrong_bytes))
        group_fail(group, "a fault in another context has reached the bystander");
}

static void faults_beside(struct worker_group *group, const struct effort *effort, size_t buffers,
                          double *metrics) {
    group->sizes.amount = buffers;
    group->sizes.held_bytes = MIN(effort->held_bytes, server.device->total_memory / 4);
    struct worker_span holder = {group_spawn(group, WORKLOAD_WEIGHTS, (struct client_settings){0}),
                                 1};
    struct worker_span faulter = {group_spawn(group, WORKLOAD_LAUNCH, (struct client_settings){0}),
                                  1};
    group_call(group, (struct worker_span){holder.workers, 2}, COMMAND_PREPARE);

    struct stats stats = {0};
    holder.workers->workload = WORKLOAD_LAUNCH;
    for (uint64_t last = clock_now(); !group->failed && stats.faults < effort->neighbour_faults;) {
        sleep_until(last + effort->fault_interval);
        last = fault(group, faulter, &stats);
        group_call(group, holder, COMMAND_ONCE);
        note_times(group, holder, last, stats.to_recovery, &stats.recoveries);
        group_send(group, faulter, COMMAND_RECOVER);
        group_call(group, faulter, COMMAND_PREPARE);
    }
    /* A failed call or a wrong word ends the holder. */
    holder.workers->workload = WORKLOAD_WEIGHTS;
    group_call(group, holder, COMMAND_REPORT);
    if (group->failed)
        return;
    sum_up(&stats, metrics);
    metrics[METRIC_HELD] = (double)group->sizes.held_bytes / GIB;
}

void faults_beside_few(struct worker_group *group, const struct effort *effort, double *metrics) {
    faults_beside(group, effort, 16, metrics);
}

void faults_beside_many(struct worker_group *group, const struct effort *effort, double *metrics) {
    faults_beside(group, effort, 512, metrics);
}

void restart_scenario(struct worker_group *group, const struct effort *effort, double *metrics) {
    while (group->size < MIN(RESTARTED_CLIENTS, effort->process_limit))
        group_spawn(group, WORKLOAD_BYSTANDER, (struct client_settings){0});
    struct worker_span clients = {group->workers, group->size};
    group_call(group, clients, COMMAND_PREPARE);
    group_start(group, clients, clock_now(), UNTIL_NEXT_COMMAND);
    for (size_t i = 0; i < effort->restarts && !group->failed; i++) {
        sleep_until(clock_now() + effort->settling);
        if (!server_restart())
            group_fail(group, "the restart has failed: %s", gpud_error_message());
    }
    sleep_until(clock_now() + effort->settling);
    group_call(group, clients, COMMAND_REPORT);
    if (group->failed)
        return;
    struct answer all = {0};
    for (size_t i = 0; i < clients.count; i++) {
        const struct answer *seen = &clients.workers[i].answer;
        all.steps += seen->steps;
        all.worst = MAX(all.worst, seen->worst);
        all.failed_calls += seen->failed_calls;
        all.wrong_bytes += seen->wrong_bytes;
    }
    metrics[METRIC_RESTARTS] = (double)effort->restarts;
    metrics[METRIC_CHECKS] = (double)all.steps;
    metrics[METRIC_WORST] = all.worst / MILLISECOND;
    metrics[METRIC_FAILED_CALLS] = (double)all.failed_calls;
    metrics[METRIC_WRONG_BYTES] = (double)all.wrong_bytes;
    if (all.failed_calls || all.wrong_bytes)
        group_fail(group, "a restart has reached a client");
}
