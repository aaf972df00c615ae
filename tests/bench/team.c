#include "tests/bench/team.h"

#include "proto/clock.h"
#include "tests/bench/process.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

const char *const side_names[SIDE_COUNT] = {"gpud", "direct", "mps"};

void team_fail(struct team *team, const char *format, ...) {
    if (team->failed)
        return;
    team->failed = true;
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    warnx("on the %s side, %s", side_names[team->side], reason);
}

static void send_orders(struct team *team, struct crew crew, struct order order) {
    for (size_t i = 0; i < crew.count && !team->failed; i++) {
        order.workload = crew.workers[i].workload;
        order.tenant = crew.workers[i].tenant;
        order.sizes = team->sizes;
        if (send(crew.workers[i].channel, &order, sizeof order, MSG_NOSIGNAL) < 0)
            team_fail(team, "a worker has failed");
    }
}

static void hear(struct team *team, struct worker *worker) {
    worker->answer = (struct answer){0};
    if (team->failed)
        return;
    ssize_t size = recv(worker->channel, &worker->answer, sizeof worker->answer, 0);
    if (size < 0 && errno == EAGAIN)
        team_fail(team, "a worker has not answered in %d seconds", (int)(team->patience / SECOND));
    else if (size <= 0 && worker->may_die)
        worker->answer.sent = clock_now();
    else if (size != sizeof worker->answer)
        team_fail(team, "a worker has failed");
}

void team_tell(struct team *team, struct crew crew, enum order_kind kind) {
    send_orders(team, crew, (struct order){.kind = kind});
}

void team_ask(struct team *team, struct crew crew, enum order_kind kind) {
    team_tell(team, crew, kind);
    for (size_t i = 0; i < crew.count; i++)
        hear(team, &crew.workers[i]);
}

void team_start(struct team *team, struct crew crew, uint64_t start, uint64_t stop) {
    send_orders(team, crew, (struct order){.kind = ORDER_RUN, .start = start, .stop = stop});
}

void team_run(struct team *team, struct crew crew, uint64_t warm_up, uint64_t duration) {
    team_ask(team, crew, ORDER_PREPARE);
    uint64_t start = clock_now() + warm_up;
    team_start(team, crew, start, start + duration);
    if (!team->failed)
        sleep_until(start + duration);
    team_ask(team, crew, ORDER_REPORT);
}

static void start_worker(struct team *team, struct worker *worker) {
    worker->pid = 0;
    worker->may_die = false;
    if (team->failed)
        return;
    struct timeval patience = {.tv_sec = (time_t)(team->patience / SECOND)};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0)
        err(1, "cannot create a worker's socket");
    worker->pid = process_start(team->command, ends[1], team->variable);
    worker->channel = ends[0];
    close(ends[1]);
    team_tell(team, (struct crew){worker, 1}, ORDER_OPEN);
}

static void end_workers(struct team *team, struct crew crew) {
    for (size_t i = 0; i < crew.count; i++)
        if (crew.workers[i].pid)
            close(crew.workers[i].channel);
    for (size_t i = 0; i < crew.count; i++) {
        const struct worker *worker = &crew.workers[i];
        if (worker->pid && !process_reap(worker->pid, team->failed ? SECOND : team->patience) &&
            !worker->may_die)
            team_fail(team, "a worker has failed on its way out");
    }
}

struct worker *team_hire(struct team *team, enum workload_id workload, struct tenant tenant) {
    if (team->size == TEAM_LIMIT)
        errx(1, "a row may use at most %d processes", TEAM_LIMIT);
    struct worker *worker = &team->workers[team->size++];
    *worker = (struct worker){.tenant = tenant, .workload = workload};
    start_worker(team, worker);
    return worker;
}

void team_replace(struct team *team, struct crew crew) {
    end_workers(team, crew);
    for (size_t i = 0; i < crew.count; i++)
        start_worker(team, &crew.workers[i]);
}

void team_dismiss(struct team *team) {
    end_workers(team, (struct crew){team->workers, team->size});
    team->size = 0;
}

double answer_rate(const struct answer *answer) {
    if (!answer->steps)
        return 0;
    return (double)(answer->steps * SECOND) / (double)(answer->ended - answer->began);
}

void sleep_until(uint64_t time) {
    struct timespec until = {(time_t)(time / SECOND), (long)(time % SECOND)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}
