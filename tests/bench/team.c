#include "tests/bench/team.h"

#include "proto/clock.h"
#include "proto/macros.h"
#include "tests/bench/process.h"
#include "tests/bench/worker.h"

#include <err.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_SECONDS 60

static void grow(struct team *team, size_t size) {
    static const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    if (size > TEAM_LIMIT)
        errx(1, "a row may use at most %d processes", TEAM_LIMIT);
    for (; team->size < size; team->size++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
            setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0)
            err(1, "cannot create a worker's socket");
        team->workers[team->size].pid = process_start(team->command, ends[1]);
        team->workers[team->size].channel = ends[0];
        close(ends[1]);
    }
}

static void tell(const struct team *team, size_t count, const struct order *order) {
    for (size_t i = 0; i < count; i++)
        if (send(team->workers[i].channel, order, sizeof *order, MSG_NOSIGNAL) < 0)
            errx(1, "a %s worker has failed", team->name);
}

static struct answer hear(const struct team *team, size_t worker) {
    struct answer answer;
    ssize_t size = recv(team->workers[worker].channel, &answer, sizeof answer, 0);
    if (size < 0 && errno == EAGAIN)
        errx(1, "a %s worker has not answered in %d seconds", team->name, PATIENCE_SECONDS);
    if (size != sizeof answer)
        errx(1, "a %s worker has failed", team->name);
    return answer;
}

uint64_t team_calibrate(struct team *team) {
    grow(team, 1);
    tell(team, 1, &(struct order){.kind = ORDER_CALIBRATE});
    return hear(team, 0).job_ticks;
}

static void sleep_until(uint64_t time) {
    struct timespec until = {(time_t)(time / SECOND), (long)(time % SECOND)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

/* Returns how many cores the run kept busy. */
static double run_metered(const struct team *team, const struct round *round, struct order *order) {
    struct cpu_meter meter = {0};
    for (size_t i = 0; i < round->processes; i++)
        cpu_meter_watch(&meter, team->workers[i].pid);
    if (team->daemon)
        cpu_meter_watch_family(&meter, team->daemon);

    order->kind = ORDER_RUN;
    order->start = clock_now() + round->warm_up;
    order->stop = order->start + round->duration;
    tell(team, round->processes, order);

    sleep_until(order->start);
    uint64_t began = clock_now();
    cpu_meter_start(&meter);
    sleep_until(order->stop);
    uint64_t used = cpu_meter_read(&meter);
    return (double)used / (double)(clock_now() - began);
}

/* All the steps, over the time from the first to the last, with the worst worker's latencies. */
static struct answer hear_all(const struct team *team, size_t count) {
    struct answer all = hear(team, 0);
    for (size_t i = 1; i < count; i++) {
        struct answer one = hear(team, i);
        all.steps += one.steps;
        all.began = MIN(all.began, one.began);
        all.ended = MAX(all.ended, one.ended);
        all.p50 = MAX(all.p50, one.p50);
        all.p99 = MAX(all.p99, one.p99);
    }
    return all;
}

void team_run(struct team *team, const struct round *round, double metrics[METRIC_COUNT]) {
    grow(team, round->processes);
    struct order order = {ORDER_PREPARE, round->workload, round->sizes};
    tell(team, round->processes, &order);
    hear_all(team, round->processes);

    metrics[METRIC_CPU] = 100 * run_metered(team, round, &order);

    order.kind = ORDER_REPORT;
    tell(team, round->processes, &order);
    struct answer all = hear_all(team, round->processes);
    metrics[METRIC_P50] = all.p50 / MICROSECOND;
    metrics[METRIC_P99] = all.p99 / MICROSECOND;
    metrics[METRIC_RATE] =
        all.steps ? (double)(all.steps * SECOND) / (double)(all.ended - all.began) : 0;
    metrics[METRIC_BANDWIDTH] = all.steps ? (double)round->sizes.copy_bytes / all.p50 : 0;
}

void team_dismiss(struct team *team) {
    for (size_t i = 0; i < team->size; i++)
        close(team->workers[i].channel);
    for (; team->size > 0; team->size--) {
        int status;
        if (waitpid(team->workers[team->size - 1].pid, &status, 0) < 0 || status != 0)
            errx(1, "a %s worker has failed on its way out", team->name);
    }
}
