#include "bench/harness/worker_group.h"

#include "bench/harness/process.h"
#include "bench/harness/server.h"
#include "util/clock.h"
#include "util/strv.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* Opening a device beside many others, or making many buffers, takes far longer than a round. */
#define SETUP_TIMEOUT(group) (4 * (group)->timeout)

static const char *const backend_names[BACKEND_COUNT] = {"gpud",   "socket", "drop-in",
                                                         "direct", "direct", "MPS"};

void group_fail(struct worker_group *group, const char *format, ...) {
    if (group->failed)
        return;
    group->failed = true;
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (!process_interrupted)
        warnx("with the %s backend, %s", backend_names[group->backend], reason);
}

static void send_commands(struct worker_group *group, struct worker_span span,
                          struct command command) {
    group->failed |= process_interrupted != 0;
    command.environment = server.environment;
    for (size_t i = 0; i < span.count && !group->failed; i++) {
        command.workload = span.workers[i].workload;
        command.settings = span.workers[i].settings;
        command.settings.over_socket = group->backend == BACKEND_SOCKET;
        command.settings.many_queues = group->backend == BACKEND_MANY_QUEUES;
        command.settings.drop_in = group->backend == BACKEND_DROP_IN;
        command.sizes = group->sizes;
        if (send(span.workers[i].channel, &command, sizeof command, MSG_NOSIGNAL) < 0)
            group_fail(group, "a worker has failed");
    }
}

/* The time is counted in slices, so that a pause by Ctrl-Z uses up only one. */
static bool await_answer(const struct worker *worker, uint64_t timeout) {
    const uint64_t slice = 100 * MILLISECOND;
    struct pollfd channel = {worker->channel, POLLIN};
    for (uint64_t waited = 0; waited < timeout && !process_interrupted; waited += slice)
        if (poll(&channel, 1, (int)(slice / MILLISECOND)) > 0)
            return true;
    return false;
}

static void receive_answer(struct worker_group *group, struct worker *worker, uint64_t timeout) {
    worker->answer = (struct answer){0};
    if (group->failed)
        return;
    if (!await_answer(worker, timeout)) {
        group_fail(group, "a worker has not answered in %g seconds", (double)timeout / SECOND);
        return;
    }
    ssize_t size = recv(worker->channel, &worker->answer, sizeof worker->answer, 0);
    if (size <= 0 && worker->may_die)
        worker->answer.sent = clock_now();
    else if (size != sizeof worker->answer)
        group_fail(group, "a worker has failed");
}

void group_send(struct worker_group *group, struct worker_span span, enum command_kind kind) {
    send_commands(group, span, (struct command){.kind = kind});
}

void group_call(struct worker_group *group, struct worker_span span, enum command_kind kind) {
    group_send(group, span, kind);
    for (size_t i = 0; i < span.count; i++)
        receive_answer(group, &span.workers[i],
                       kind == COMMAND_REPORT ? group->timeout : SETUP_TIMEOUT(group));
}

void group_start(struct worker_group *group, struct worker_span span, uint64_t start,
                 uint64_t stop) {
    send_commands(group, span, (struct command){.kind = COMMAND_RUN, .start = start, .stop = stop});
}

void group_run(struct worker_group *group, struct worker_span span, uint64_t warm_up,
               uint64_t duration) {
    group_call(group, span, COMMAND_PREPARE);
    uint64_t start = clock_now() + warm_up;
    group_start(group, span, start, start + duration);
    if (!group->failed)
        sleep_until(start + duration);
    group_call(group, span, COMMAND_REPORT);
}

static void write_command(const struct worker_group *group, const struct worker *worker,
                          struct strv *command) {
    const struct environment *environment = &server.environment;
    if (group->gpuctl) {
        strv_add(command, group->gpuctl);
        strv_add(command, "run");
        strv_printf(command, "--device=%s", environment->device);
        if (*environment->socket)
            strv_printf(command, "--socket=%s", environment->socket);
        if (!worker->settings.own_context)
            strv_printf(command, "--context=%s", environment->context);
    }
    strv_add(command, group->program);
    if (command->failed)
        errx(1, "out of memory");
}

static void start_worker(struct worker_group *group, struct worker *worker) {
    worker->pid = 0;
    worker->may_die = false;
    if (group->failed)
        return;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        err(1, "cannot create a worker's socket");
    SCOPED_STRV(command);
    write_command(group, worker, &command);
    worker->pid = process_start(strv_items(&command), ends[1], group->variable);
    worker->channel = ends[0];
    close(ends[1]);
}

static void end_workers(struct worker_group *group, struct worker_span span) {
    for (size_t i = 0; i < span.count; i++)
        if (span.workers[i].pid)
            close(span.workers[i].channel);
    uint64_t deadline = clock_now() + (group->failed ? SECOND / 2 : SETUP_TIMEOUT(group));
    for (size_t i = 0; i < span.count; i++) {
        const struct worker *worker = &span.workers[i];
        if (worker->pid && !process_reap(worker->pid, deadline) && !worker->may_die)
            group_fail(group, "a worker has failed on its way out");
    }
}

static struct worker *add_worker(struct worker_group *group, struct worker initial) {
    if (group->size == WORKER_LIMIT)
        errx(1, "a row may use at most %d processes", WORKER_LIMIT);
    struct worker *worker = &group->workers[group->size++];
    *worker = initial;
    start_worker(group, worker);
    return worker;
}

struct worker *group_spawn_unopened(struct worker_group *group) {
    return add_worker(group, (struct worker){0});
}

struct worker *group_spawn(struct worker_group *group, enum workload_id workload,
                           struct client_settings settings) {
    struct worker *worker =
        add_worker(group, (struct worker){.settings = settings, .workload = workload});
    group_send(group, (struct worker_span){worker, 1}, COMMAND_OPEN);
    return worker;
}

void group_shrink(struct worker_group *group, size_t size) {
    if (group->size <= size)
        return;
    end_workers(group, (struct worker_span){group->workers + size, group->size - size});
    group->size = size;
}

struct worker_span group_resize(struct worker_group *group, size_t size) {
    group_shrink(group, size);
    while (group->size < size)
        group_spawn(group, WORKLOAD_IDLE, (struct client_settings){0});
    struct worker_span span = {group->workers, size};
    group_call(group, span, COMMAND_PING);
    group->has_opened |= !group->failed;
    group->cannot_open = !group->has_opened;
    return span;
}

void group_replace(struct worker_group *group, struct worker_span span) {
    end_workers(group, span);
    for (size_t i = 0; i < span.count; i++)
        start_worker(group, &span.workers[i]);
    group_send(group, span, COMMAND_OPEN);
}

void group_clear(struct worker_group *group) {
    group_shrink(group, 0);
}

double answer_rate(const struct answer *answer) {
    if (!answer->steps)
        return 0;
    return (double)(answer->items * SECOND) / (double)(answer->ended - answer->began);
}

void sleep_until(uint64_t time) {
    struct timespec until = timespec_of(time);
    while (!process_interrupted &&
           clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}
