#include "daemon/context/main.h"

#include "daemon/context/loop.h"
#include "daemon/context/memory/layout.h"
#include "daemon/context/rpc/supervisor_rpc.h"
#include "daemon/ipc/log.h"
#include "daemon/ipc/shared_memory.h"
#include "util/clock.h"
#include "util/loss.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#include <time.h>
#endif

/* Above those that a driver opens as it starts. */
#define HIGH_FD 512
/* For the loop to begin to save the context, after another thread has aborted. */
#define ABORT_PATIENCE SECOND

struct process {
    struct rpc_peer supervisor;
    struct fd_queue received; /* descriptors from the supervisor */
    struct context context;
    struct server server;
    struct replacement replacement;
    struct loop loop;
    bool started;
    const char *abort_cause;
};

/* A signal's handler takes no argument, and nothing else uses this name. */
static struct process this_process;

/* A runtime's exit handlers wait for kernels, which may never end. */
_Noreturn static void leave(int status) {
#ifdef __SANITIZE_ADDRESS__
    if (status == EXIT_SUCCESS)
        __lsan_do_leak_check();
#endif
    fflush(NULL);
    if (status == EXIT_SUCCESS)
        context_page_finish();
    _exit(status);
}

static void on_leave(struct replacement *replacement, const char *cause) {
    struct process *process = CONTAINER_OF(replacement, struct process, replacement);
    struct context_page *page = process->context.config.page;
    if (cause) {
        snprintf(page->cause, sizeof page->cause, "%s", cause);
        server_send_last_output(&process->server);
    }
    context_page_finish();
    leave(cause || process->context.scheduler.fault ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* ROCm reports a fault by aborting on a thread of its own, which then waits here for the loop. */
static void on_abort(int signal) {
    struct process *process = &this_process;
    if (process->started && gettid() != getpid()) {
        process->replacement.abort_cause = process->abort_cause;
        for (uint64_t end = clock_now() + ABORT_PATIENCE;
             clock_now() < end + (process->replacement.is_saving ? 30 * ABORT_PATIENCE : 0);)
            nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    struct context_page *page = process->context.config.page;
    if (page && !page->cause[0])
        memcpy(page->cause, process->abort_cause, strlen(process->abort_cause) + 1);
    context_page_finish();
    raise(signal);
}

static void catch_aborts(struct process *process, const struct backend *backend) {
    process->abort_cause = backend->aborts_on_fault ? LOSS_MEMORY_ABORT : LOSS_ABORT;
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = (int)SA_RESETHAND},
              NULL);
}

static bool start(struct process *process, const struct start_params *params, struct error *error) {
    struct context_config config = {uv_default_loop(), &process->supervisor};
    struct device_spec spec;
    if (!device_spec_parse(params->device, &spec, error))
        return false;
    config.page = shared_memory_map(fd_queue_take(&process->received), sizeof *config.page, error);
    if (!config.page)
        return false;
    catch_aborts(process, spec.backend);
    layout_move_mappings(&spec);
    runtime_output_discard();
    if (!context_init(&process->context, &config, &spec, params, error))
        return false;
    server_init(&process->server, &process->context);
    replacement_init(&process->replacement, &process->server, on_leave);
    return loop_init(&process->loop, &process->replacement, error);
}

static void take_assignment(struct process *process, const struct assign_params *params) {
    SCOPED_ERROR(error);
    prctl(PR_SET_NAME, "gpud-context");
    if (params->has_lifeline &&
        !replacement_open_lifeline(&process->replacement, fd_queue_take(&process->received),
                                   &error))
        on_leave(&process->replacement, error_text(&error));
}

static void on_call(struct rpc_peer *peer, uint32_t id, const struct method *method,
                    const union internal_params *params) {
    struct process *process = CONTAINER_OF(peer, struct process, supervisor);
    if (method->index == METHOD_start) {
        SCOPED_ERROR(error);
        process->started = start(process, &params->start, &error);
        rpc_reply(peer, id, method, process->started ? &(wire_nothing){0} : NULL, &error);
        if (!process->started)
            leave(EXIT_FAILURE);
        return;
    }
    supervisor_rpc_handle(&process->server, id, method, params);
    if (method->index == METHOD_assign)
        take_assignment(process, &params->assign);
    if (method->index == METHOD_terminate)
        leave(EXIT_SUCCESS);
    /* If another thread has hung up before that reply, the client goes to a successor. */
    if (method->index == METHOD_adopt && context_page_is_finished())
        leave(EXIT_FAILURE);
}

static void on_end(struct rpc_peer *peer, const struct error *error) {
    struct process *process = CONTAINER_OF(peer, struct process, supervisor);
    if (error->status == STATUS_DISCONNECTED &&
        replacement_outlive_supervisor(&process->replacement))
        return;
    if (error->status != STATUS_DISCONNECTED)
        log_line("context: %s", error_text(error));
    leave(error->status == STATUS_DISCONNECTED ? EXIT_SUCCESS : EXIT_FAILURE);
}

int context_main(void) {
    static const struct rpc_handlers handlers = {on_call, on_end};
    struct process *process = &this_process;
    SCOPED_ERROR(error);
    /* Linux releases a killed process's files from the highest down, and a driver's take long. */
    fcntl(PARENT_FD, F_DUPFD_CLOEXEC, HIGH_FD);
    uv_loop_t *uv = uv_default_loop();
    if (!uv || !rpc_peer_open(&process->supervisor, uv, PARENT_FD, &handlers, &error)) {
        log_line("context: cannot start its event loop");
        return EXIT_FAILURE;
    }
    process->supervisor.socket.received = &process->received;
    while (!process->started)
        uv_run(uv, UV_RUN_ONCE);
    loop_run(&process->loop);
}
