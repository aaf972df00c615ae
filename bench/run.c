#include "bench/run.h"

#include "bench/benchmarks/loops.h"
#include "bench/benchmarks/tenancy.h"
#include "bench/common/statistics.h"
#include "bench/harness/mps.h"
#include "bench/harness/process.h"
#include "bench/harness/server.h"
#include "util/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CPU_MATRIX_ORDER 128

static char *client_program, *direct_program;

static bool is_chosen(const struct run *run, size_t benchmark) {
    return run->chosen >> benchmark & 1;
}

static bool on_cpu(void) {
    return strcmp(server.device->arch, "cpu") == 0;
}

static bool will_disturb(const struct run *run) {
    for (size_t i = 0; i < benchmark_count; i++)
        if (is_chosen(run, i) && benchmarks[i].flags & BENCHMARK_DISTURBS)
            return true;
    return false;
}

static bool will_need(const struct run *run, enum backend backend) {
    for (size_t i = 0; i < benchmark_count; i++)
        for (const struct variant *variant = benchmarks[i].variants; variant->name; variant++)
            if (is_chosen(run, i) && variant->backend == backend)
                return true;
    return false;
}

bool run_begin(struct run *run) {
    const struct effort *effort = run->effort;
    client_program = process_sibling("gpud-bench-client");
    direct_program = process_sibling("gpud-bench-direct");
    for (enum backend backend = 0; backend < BACKEND_COUNT; backend++) {
        struct worker_group *group = &run->groups[backend];
        group->backend = backend;
        group->program =
            backend == BACKEND_GPUD || backend == BACKEND_SOCKET ? client_program : direct_program;
        group->variable = backend == BACKEND_MPS ? mps_variable : NULL;
        group->timeout = run->timeout;
    }

    /* It would keep `gpuctl run` from giving a worker a context of its own. */
    unsetenv("GPUD_CONTEXT");

    struct worker_group *group = &run->groups[BACKEND_GPUD];
    group->sizes = (struct workload_sizes){
        .copy_bytes = effort->copy_bytes,
        .matrix_order =
            on_cpu() ? MIN(effort->matrix_order, CPU_MATRIX_ORDER) : effort->matrix_order,
        .streams = MIN(STREAM_LIMIT, 2 * effort->process_limit),
        .hog_blocks = will_disturb(run) ? tenancy_hog_blocks(server.device) : 0,
    };
    group_call(group, group_resize(group, 1), COMMAND_CALIBRATE);
    struct workload_sizes sizes = group->workers->answer.sizes;
    sizes.long_job_ticks = sizes.job_ticks * effort->long_job / (JOB_MICROSECONDS * MICROSECOND);
    for (enum backend backend = 0; backend < BACKEND_COUNT; backend++)
        run->groups[backend].sizes = sizes;
    return !group->failed;
}

static void clear_groups(struct run *run) {
    for (enum backend backend = 0; backend < BACKEND_COUNT; backend++)
        group_clear(&run->groups[backend]);
}

void run_end(struct run *run) {
    clear_groups(run);
    mps_stop(false);
    free(client_program);
    free(direct_program);
}

static void stop_server(struct run *run) {
    group_clear(&run->groups[BACKEND_GPUD]);
    group_clear(&run->groups[BACKEND_SOCKET]);
    group_clear(&run->groups[BACKEND_DROP_IN]);
    server_stop();
}

/* ---- One variant ----------------------------------------------------------------------------- */

/* NULL if the variant has failed already. */
static struct worker_group *begin_variant(struct run *run, struct outcome *outcome) {
    struct worker_group *group = &run->groups[outcome->variant.backend];
    outcome->failed |= group->cannot_open || process_interrupted;
    if (outcome->failed)
        return NULL;
    group->failed = false;
    if (backend_uses_gpud(group->backend) && server.is_private && !server.pid &&
        !server_start(NULL))
        group_fail(group, "the daemon does not start");
    if (group->backend == BACKEND_MPS && !mps_start())
        group_fail(group, "MPS does not start");
    return group;
}

/* After a failure, the next variant gets new workers and a new daemon or MPS server. */
static void end_variant(struct run *run, struct worker_group *group, struct outcome *outcome) {
    if (!group->failed)
        return;
    outcome->failed = true;
    group_clear(group);
    if (backend_uses_gpud(group->backend))
        stop_server(run);
    if (group->backend == BACKEND_MPS)
        mps_stop(!process_interrupted);
}

static void confirm_mps(struct run *run, struct outcome *outcome) {
    struct worker_group *group = &run->groups[outcome->variant.backend];
    /* Only a worker that may die can take the server along. */
    if (group->backend != BACKEND_MPS || outcome->failed || !group->size ||
        group->workers->may_die || mps_has_served())
        return;
    group_fail(group, "MPS lists no server, so its workers may have run directly");
    end_variant(run, group, outcome);
}

static void run_scenario(struct run *run, const struct benchmark *benchmark,
                         struct outcome *outcome) {
    struct worker_group *group = begin_variant(run, outcome);
    if (!group)
        return;
    outcome->variant.scenario(group, run->effort, outcome->metrics);
    confirm_mps(run, outcome);
    if (benchmark->flags & BENCHMARK_FRESH)
        group_clear(group);
    end_variant(run, group, outcome);
}

/* The variants alternate round by round, so that a drift in the machine's speed reaches them all.
 */
static void run_loops(struct run *run, const struct benchmark *benchmark, struct outcome *outcomes,
                      size_t count) {
    const struct effort *effort = run->effort;
    size_t round_count = benchmark->flags & BENCHMARK_COPIES ? effort->copy_rounds : effort->rounds;
    uint64_t stretch = benchmark->flags & BENCHMARK_SLOW ? 3 : 1,
             duration = effort->duration * stretch;
    double rounds[VARIANT_LIMIT][ROUND_LIMIT][METRIC_COUNT] = {0};
    for (size_t round = 0; round < round_count; round++)
        for (size_t i = 0; i < count; i++) {
            struct worker_group *group = begin_variant(run, &outcomes[i]);
            if (!group)
                continue;
            if (benchmark->flags & BENCHMARK_GROWS)
                loops_run_once(group, &outcomes[i].variant, effort->warm_up, rounds[i][round]);
            else
                loops_run(group, &outcomes[i].variant, effort->warm_up * stretch, duration,
                          rounds[i][round]);
            end_variant(run, group, &outcomes[i]);
        }

    for (size_t i = 0; i < count; i++) {
        confirm_mps(run, &outcomes[i]);
        for (const enum metric *metric = benchmark->metrics; *metric; metric++) {
            double values[ROUND_LIMIT];
            size_t known = 0;
            for (size_t round = 0; round < round_count; round++)
                if (!isnan(rounds[i][round][*metric]))
                    values[known++] = rounds[i][round][*metric];
            outcomes[i].metrics[*metric] = known ? quantile(values, known, 0.5) : NAN;
        }
    }
}

/* ---- Benchmarks
 * ------------------------------------------------------------------------------------ */

static void forget_metrics(struct outcome *outcome) {
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        outcome->metrics[metric] = NAN;
}

static void add_variant(const struct run *run, struct variant variant, struct result *result) {
    if (variant.backend == BACKEND_MPS && !run->with_mps)
        return;
    size_t processes =
        variant.processes == TWICE_THE_CORES ? 2 * process_count_cores() : variant.processes;
    variant.processes = MIN(MAX(processes, 1), run->effort->process_limit);
    variant.amount = result->benchmark->flags & BENCHMARK_GROWS
                         ? variant.amount / run->effort->growth_divisor
                         : MIN(variant.amount, run->effort->amount_limit);
    struct outcome *outcome = &result->outcomes[result->count++];
    outcome->variant = variant;
    forget_metrics(outcome);
}

static void measure(struct run *run, struct result *result) {
    const struct benchmark *benchmark = result->benchmark;
    if (benchmark->flags & BENCHMARK_FRESH)
        clear_groups(run);
    for (enum backend backend = 0; backend < BACKEND_COUNT; backend++)
        run->groups[backend].sizes.on_null_stream = benchmark->flags & BENCHMARK_PROGRAM;
    if (benchmark->variants->scenario)
        for (size_t i = 0; i < result->count; i++)
            run_scenario(run, benchmark, &result->outcomes[i]);
    else if (benchmark->flags & BENCHMARK_FRESH)
        for (size_t i = 0; i < result->count; i++)
            run_loops(run, benchmark, &result->outcomes[i], 1);
    else
        run_loops(run, benchmark, result->outcomes, result->count);
    if (benchmark->flags & BENCHMARK_FRESH)
        clear_groups(run);

    for (size_t i = 0; i < result->count; i++)
        /* What a fault has done to a bystander is the finding. */
        if (result->outcomes[i].failed && !(benchmark->flags & BENCHMARK_DISTURBS))
            forget_metrics(&result->outcomes[i]);
}

bool run_next(struct run *run, struct result *result) {
    if (!run->chosen)
        return false;
    size_t index = (size_t)__builtin_ctzll(run->chosen);
    run->chosen &= run->chosen - 1;
    *result = (struct result){&benchmarks[index]};
    for (const struct variant *variant = result->benchmark->variants; variant->name; variant++)
        add_variant(run, *variant, result);
    uint64_t began = clock_now();
    measure(run, result);

    for (enum backend backend = 0; backend < BACKEND_COUNT; backend++)
        if (!will_need(run, backend))
            group_clear(&run->groups[backend]);
    if (!will_need(run, BACKEND_MPS))
        mps_stop(false);
    /* It may still be freeing what the speed benchmarks have left. */
    if (run->chosen && !(result->benchmark->flags & BENCHMARK_DISTURBS) &&
        benchmarks[__builtin_ctzll(run->chosen)].flags & BENCHMARK_DISTURBS)
        stop_server(run);
    result->seconds = (double)(clock_now() - began) / SECOND;
    return !process_interrupted;
}
