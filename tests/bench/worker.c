#include "tests/bench/worker.h"

#include "proto/clock.h"
#include "proto/macros.h"
#include "tests/bench/side.h"
#include "tests/bench/statistics.h"

#include <err.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static double step_times[1 << 18];

static struct answer run(const struct workload *workload, const struct order *order) {
    do
        workload->step(&order->sizes);
    while (clock_now() < order->start);

    struct answer answer = {.began = clock_now()};
    answer.ended = answer.began;
    do {
        workload->step(&order->sizes);
        uint64_t now = clock_now();
        step_times[answer.steps++ % COUNT_OF(step_times)] = (double)(now - answer.ended);
        answer.ended = now;
    } while (answer.ended < order->stop);
    return answer;
}

int worker_main(int count, char **arguments) {
    side_open(count, arguments);
    struct order order;
    struct answer answer = {0};
    while (recv(STDIN_FILENO, &order, sizeof order, 0) == sizeof order) {
        const struct workload *workload = &workloads[order.workload];
        switch (order.kind) {
        case ORDER_CALIBRATE:
            answer.job_ticks = workload_ticks_in(JOB_MICROSECONDS * MICROSECOND);
            break;
        case ORDER_PREPARE:
            answer = (struct answer){0};
            /* Takes the page faults before the timing. */
            memset(step_times, 0, sizeof step_times);
            workload->prepare(&order.sizes);
            break;
        case ORDER_RUN:
            if (workload->step)
                answer = run(workload, &order);
            continue;
        case ORDER_REPORT:
            workload->check(&order.sizes);
            answer.p50 = quantile(step_times, MIN(answer.steps, COUNT_OF(step_times)), 0.5);
            answer.p99 = quantile(step_times, MIN(answer.steps, COUNT_OF(step_times)), 0.99);
            break;
        }
        if (send(STDIN_FILENO, &answer, sizeof answer, MSG_NOSIGNAL) < 0)
            err(1, "cannot answer gpud-bench");
    }
    return 0;
}
