#include "daemon/supervisor/core/shutdown.h"

#include "daemon/ipc/log.h"
#include "daemon/supervisor/core/supervisor.h"

#define SLURM_POLL_MILLISECONDS 500
/* For the work that a run's last process leaves behind, whose results nobody can get. */
#define ABANDONED_MILLISECONDS 1000
/* A user's next run takes one empty context over. More are of use only while runs overlap. */
#define SPARE_MILLISECONDS 2000
#define FOR_EVER UINT64_MAX

static void on_linger(uv_timer_t *timer) {
    context_stop(CONTAINER_OF(timer, struct context, linger));
}

/* Where a job's end cannot be seen, nothing may outlast its last connection. */
static bool ends_with_connections(const struct context *context) {
    return supervisor_is_stopping(context->supervisor) ||
           (context->key.bound && !*context->key.slurm_job.cgroup);
}

/* How long it stays open unless its clients change. */
static uint64_t linger_milliseconds(const struct context *context) {
    if (!context_is_empty(context))
        return context_key_is_runs(&context->key) && context->connections == 0 &&
                       context->persistent_buffers == 0
                   ? ABANDONED_MILLISECONDS
                   : FOR_EVER;
    uint64_t linger = policy_daemon(context->supervisor->policy)->context_linger_us / 1000;
    bool is_needless =
        context_key_is_runs(&context->key) &&
        (!context_can_pass_on(context) || contexts_find_spare(&context->key, context));
    return is_needless ? MIN(linger, SPARE_MILLISECONDS) : linger;
}

static void review(struct context *context) {
    bool is_ending =
        child_is_ending(&context->child) || !context_can_be_stopped(context) || context->succession;
    uint64_t linger = is_ending ? FOR_EVER : linger_milliseconds(context);
    if (linger != context->linger_milliseconds)
        uv_timer_stop(&context->linger);
    context->linger_milliseconds = linger;
    if (is_ending)
        return;
    if ((context->connections == 0 && ends_with_connections(context)) ||
        (context_is_empty(context) && (context->key.isolated || context->key.device->drained)))
        context_stop(context);
    else if (linger != FOR_EVER && !uv_is_active((uv_handle_t *)&context->linger))
        uv_timer_start(&context->linger, on_linger, linger, 0);
}

void shutdown_review(struct context *context) {
    if (!context_is_standby(context))
        review(context);
    standby_review(context->key.device);
}

void shutdown_review_all(struct supervisor *supervisor) {
    list_for_each(context, &supervisor->contexts, struct context, in_all)
        shutdown_review(context);
}

static void send_sync(struct context *context);

static void on_synced(struct rpc_call *call, const void *result, const struct error *error) {
    (void)result, (void)error;
    struct context *context = CONTAINER_OF(call, struct context, sync);
    if (!context_can_be_stopped(context))
        return;
    child_clear_deadline(&context->child);
    /* One more answer covers all that was sent while this one was awaited. */
    context->syncs_owed = context->syncs_owed > 1;
    if (context->syncs_owed)
        send_sync(context);
}

static void send_sync(struct context *context) {
    context->sync.on_reply = on_synced;
    child_set_deadline(&context->child, CHILD_GRACE_MILLISECONDS,
                       "did not answer when told to evict a client, and was killed");
    child_request(&context->child, &context->sync, method_sync(), &(struct sync_params){0}, -1);
}

void context_require_sync(struct context *context) {
    if (context_can_be_stopped(context) && !child_is_ending(&context->child) &&
        context->syncs_owed++ == 0)
        send_sync(context);
}

static void terminate(struct context *context, enum status status, const char *reason) {
    if (!context_can_be_stopped(context))
        return;
    error_set(&context->termination, status, "%s", reason);
    if (context->state == CONTEXT_RUNNING)
        rpc_notify(&context->child.peer, method_terminate(),
                   &(struct terminate_params){status, reason});
    context_stop(context);
}

static void on_slurm_poll(uv_timer_t *timer) {
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, slurm_poll);
    bool any = false;
    list_for_each(context, &supervisor->contexts, struct context, in_all) {
        any |= *context->key.slurm_job.cgroup != '\0';
        if (!context_can_be_stopped(context) || !slurm_job_has_ended(&context->key.slurm_job))
            continue;
        SCOPED_STRV(fields);
        context_list_fields(context, &fields);
        log_event(LOG_INFO, &fields, "context '%s' on %s ends with job %s", context->key.name,
                  context->key.device->id, context->key.slurm_job.id);
        terminate(context, STATUS_CONTEXT_LOST, "the context has ended with its job");
    }
    if (!any)
        uv_timer_stop(timer);
}

static void close_when_idle(struct context *context) {
    if (context->state == CONTEXT_RUNNING)
        rpc_notify(&context->child.peer, method_close_when_idle(),
                   &(struct close_when_idle_params){STOPPING_REASON});
}

void shutdown_watch(struct context *context) {
    struct supervisor *supervisor = context->supervisor;
    if (supervisor_is_stopping(supervisor))
        close_when_idle(context);
    if (!*context->key.slurm_job.cgroup || uv_is_active((uv_handle_t *)&supervisor->slurm_poll))
        return;
    uv_timer_start(&supervisor->slurm_poll, on_slurm_poll, SLURM_POLL_MILLISECONDS,
                   SLURM_POLL_MILLISECONDS);
}

void contexts_close_when_idle(struct supervisor *supervisor) {
    shutdown_review_all(supervisor);
    list_for_each(context, &supervisor->contexts, struct context, in_all)
        close_when_idle(context);
}

void contexts_terminate(struct supervisor *supervisor, const struct device *device,
                        const char *reason) {
    list_for_each(context, &supervisor->contexts, struct context, in_all)
        if (!device || context->key.device == device)
            terminate(context, STATUS_UNAVAILABLE, reason);
}
