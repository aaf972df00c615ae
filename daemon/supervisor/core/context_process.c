#include "daemon/supervisor/core/context_process.h"

#include "daemon/ipc/log.h"
#include "daemon/ipc/shared_memory.h"
#include "daemon/supervisor/core/backoff.h"
#include "daemon/supervisor/core/clients.h"
#include "daemon/supervisor/core/context_user.h"
#include "daemon/supervisor/core/exit_reasons.h"
#include "daemon/supervisor/core/handover.h"
#include "daemon/supervisor/core/queue_budget.h"
#include "daemon/supervisor/core/shares.h"
#include "daemon/supervisor/core/shutdown.h"
#include "daemon/supervisor/core/succession.h"
#include "daemon/supervisor/core/supervisor.h"
#include "daemon/supervisor/core/timeslice.h"
#include "daemon/supervisor/core/usage.h"
#include "util/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>

#define START_MILLISECONDS 120000
/* Only its exit says what has killed a process, and clients are to know within a second. */
#define EXIT_MILLISECONDS 750

bool context_key_same_tenant(const struct context_key *a, const struct context_key *b) {
    return a->owner == b->owner && a->shared == b->shared && a->uid == b->uid &&
           strcmp(a->container.name, b->container.name) == 0;
}

bool context_key_is_runs(const struct context_key *key) {
    return key->owner && !key->isolated && run_is_context_name(key->name);
}

static bool key_equal_but_name(const struct context_key *a, const struct context_key *b) {
    return a->device == b->device && context_key_same_tenant(a, b) && a->isolated == b->isolated &&
           a->bound == b->bound && slurm_job_equal(&a->slurm_job, &b->slurm_job);
}

static bool key_equal(const struct context_key *a, const struct context_key *b) {
    return key_equal_but_name(a, b) && strcmp(a->name, b->name) == 0;
}

static struct backoff *backoff_of(const struct context_key *key) {
    return key->owner ? &key->owner->backoffs[key->device->index] : &key->device->group_backoff;
}

void contexts_forget_user(const struct user *user) {
    struct supervisor *supervisor = user->supervisor;
    for (struct context_key *loss = supervisor->lost; loss < supervisor->lost + LOST_CONTEXT_LIMIT;
         loss++)
        if (loss->owner == user)
            *loss = (struct context_key){0};
}

bool context_takes_clients(const struct context *context) {
    return (context->state == CONTEXT_STARTING || context->state == CONTEXT_RESTORING ||
            context->state == CONTEXT_RUNNING) &&
           !child_is_ending(&context->child);
}

struct load contexts_load(const struct supervisor *supervisor, const struct device *device) {
    struct load load = {0};
    list_for_each(context, &supervisor->contexts, struct context, in_all) {
        if ((device && context->key.device != device) ||
            (context_is_standby(context) && !context->key.device->drained))
            continue;
        load.contexts++;
        load.freed_memory += context->page->freed_memory;
        load.clients += context->clients;
        load.persistent_buffers +=
            context_takes_clients(context) ? (uint64_t)context->persistent_buffers : 0;
        list_for_each(context_user, &context->users, struct context_user, in_context)
            load.memory +=
                context_user->user->quotas->rows[context_user->row].amounts[RESOURCE_DEVICE_MEMORY];
    }
    return load;
}

void context_list_fields(const struct context *context, struct strv *fields) {
    strv_printf(fields, "GPUD_DEVICE=%s", context->key.device->id);
    strv_printf(fields, "GPUD_CONTEXT=%s", context->key.name);
    if (*context->key.slurm_job.id)
        strv_printf(fields, "GPUD_JOB=%s", context->key.slurm_job.id);
    if (*context->key.container.name)
        strv_printf(fields, "GPUD_CONTAINER=%s", context->key.container.name);
    list_for_each(context_user, &context->users, struct context_user, in_context)
        strv_printf(fields, "GPUD_UID=%u", context_user->uid);
}

void context_stop(struct context *context) {
    context->state = context_has_started(context) ? CONTEXT_STOPPING : CONTEXT_CANCELLED;
    succession_clear(context);
    child_stop(&context->child);
}

bool context_is_empty(const struct context *context) {
    return context->use_count == 0 && list_empty(&context->handovers);
}

void context_count_uses(struct context *context, int change) {
    context->use_count += change;
    supervisor_count_uses(context->supervisor, change);
    shutdown_review(context);
}

void context_begin_service(struct context *context) {
    backoff_reset(backoff_of(&context->key));
    device_note_start(context->key.device, &context->child, NULL);
    if (context->state == CONTEXT_STOPPING)
        return;
    lifeline_store(context);
    shutdown_watch(context);
    handovers_send_all(context);
}

static void on_started(struct rpc_call *call, const void *result, const struct error *error) {
    struct context *context = CONTAINER_OF(call, struct context, start);
    if (!result) {
        error_copy(&context->failure, error);
        if (context->state == CONTEXT_STARTING)
            context->state = CONTEXT_START_FAILED;
        child_stop(&context->child);
        return;
    }
    if (context->state != CONTEXT_STARTING)
        context->state = context->state == CONTEXT_ENDED ? CONTEXT_ENDED : CONTEXT_STOPPING;
    else
        context->state = context->succession ? CONTEXT_RESTORING : CONTEXT_RUNNING;
    if (context->state == CONTEXT_RUNNING)
        child_clear_deadline(&context->child);
    if (!context_is_standby(context) && context_has_started(context))
        context_begin_service(context);
    succession_note_start(context);
}

static void describe(const struct child *child, struct bytes *name, struct strv *fields) {
    const struct context *context = CONTAINER_OF(child, struct context, child);
    const struct context_key *key = &context->key;
    if (context_is_standby(context)) {
        bytes_printf(name, "the standby context on %s", key->device->id);
        strv_printf(fields, "GPUD_DEVICE=%s", key->device->id);
        return;
    }
    bytes_printf(name, "context '%s' of %s %u on %s", key->name, key->shared ? "group" : "user",
                 key->shared ? key->shared->group : key->uid, key->device->id);
    if (*key->container.name)
        bytes_printf(name, " in container %s", key->container.name);
    context_list_fields(context, fields);
}

static void report_loss(const struct context *context, const char *what, const char *cause) {
    struct supervisor *supervisor = context->supervisor;
    const struct context_key *key = &context->key;
    key->device->faults++;
    supervisor->lost[supervisor->lost_count++ % LOST_CONTEXT_LIMIT] = *key;
    list_for_each(context_user, &context->users, struct context_user, in_context)
        context_user->user->faults++;
    SCOPED_STRV(fields);
    SCOPED_BYTES(name);
    describe(&context->child, &name, &fields);
    context_page_list_fields(context->page, &fields);
    log_event(LOG_ERR, &fields, "%s %s: %s", bytes_text(&name), what, cause);
}

static void report_kill(const struct context *context, const char *how) {
    SCOPED_STRV(fields);
    SCOPED_BYTES(name);
    describe(&context->child, &name, &fields);
    log_event(LOG_WARNING, &fields, "warning: %s %s", bytes_text(&name), how);
}

static void count_restart(const struct context_key *key) {
    struct supervisor *supervisor = key->device->supervisor;
    for (struct context_key *loss = supervisor->lost; loss < supervisor->lost + LOST_CONTEXT_LIMIT;
         loss++) {
        if (key_equal(loss, key)) {
            loss->device = NULL;
            key->device->restarts++;
            return;
        }
    }
}

/* `how` is how its process ended, which counts unless its page says why. */
static void record_exit_reason(struct context *context, const char *how) {
    struct supervisor *supervisor = context->supervisor;
    bool was_stopped = context_was_told_to_stop(context);
    /* Stopping an empty context is no news, and would push other reasons out of memory. */
    if (was_stopped && context->termination.status != STATUS_OK && context->connections > 0)
        list_for_each(context_user, &context->users, struct context_user, in_context)
            exit_reasons_record(supervisor, context->token, context_user->uid,
                                error_text(&context->termination));
    if (was_stopped || context->failure.status != STATUS_OK)
        return;
    const struct context_page *page = context->page;
    SCOPED_BYTES(reason);
    if (page->cause[0])
        bytes_printf(&reason, "%.*s", (int)sizeof page->cause, page->cause);
    else
        bytes_printf(&reason, "the context process %s", how);
    context_page_describe(page, &reason);
    error_set(&context->failure, STATUS_CONTEXT_LOST, "%s", bytes_text(&reason));
    list_for_each(context_user, &context->users, struct context_user, in_context)
        exit_reasons_record(supervisor, context->token, context_user->uid,
                            error_text(&context->failure));
    if (context_has_started(context) || context->succession)
        report_loss(context, "is lost", error_text(&context->failure));
}

void context_note_cut_off(struct context *context, const char *cause) {
    char text[4 * KIB];
    snprintf(text, sizeof text, "%s", cause);
    list_for_each(context_user, &context->users, struct context_user, in_context)
        exit_reasons_record(context->supervisor, context->token, context_user->uid, text);
    report_loss(context, "gets a new process", text);
}

static void free_context(uv_handle_t *linger) {
    struct context *context = CONTAINER_OF(linger, struct context, linger);
    munmap(context->page, sizeof *context->page);
    error_clear(&context->failure);
    error_clear(&context->termination);
    free(context);
}

static void note_failed_start(struct context *context) {
    struct device *device = context->key.device;
    struct error *failure = &context->failure;
    if (context->child.peer.lacked_memory)
        failure->status = STATUS_OUT_OF_MEMORY;
    bool was_failed = device_has_failed(device);
    device_note_start(device, &context->child, failure);
    error_prefix(failure, "cannot start a context on %s: ", device->id);
    if (failure->status != STATUS_OUT_OF_MEMORY)
        failure->status = STATUS_UNAVAILABLE;
    /* A device that has only now failed was logged with the same cause. */
    if (was_failed == device_has_failed(device))
        log_line("%s", error_text(failure));
    backoff_note_failure(backoff_of(&context->key), failure);
}

static void end_standby(struct context *context, const char *how) {
    bool was_stopped = context_was_told_to_stop(context);
    context->state = CONTEXT_ENDED;
    if (context->failure.status == STATUS_OK)
        error_set(&context->failure, STATUS_CONTEXT_LOST, "its process %s", *how ? how : "ended");
    standby_note_end(context, was_stopped ? NULL : &context->failure);
}

static void stop_serving(struct context *context) {
    context->state = CONTEXT_ENDED;
    context->supervisor->hooks->on_context_ended(context);
    timeslice_forget(context);
    usage_end_query(context);
}

void context_end_quietly(struct context *context) {
    if (context->state != CONTEXT_ENDED)
        stop_serving(context);
    succession_clear(context);
    context_count_uses(context, -context->use_count);
    if (context->failure.status == STATUS_OK)
        error_set(&context->failure, STATUS_UNAVAILABLE, "the context is being replaced");
}

/* All that need not wait for its exit, since a process can take long to leave the driver. */
static void end_service(struct context *context, const char *how) {
    struct supervisor *supervisor = context->supervisor;
    if (context->state == CONTEXT_ENDED || succession_note_end(context))
        return;
    if (context_is_standby(context)) {
        end_standby(context, how);
        return;
    }
    bool had_started = context_has_started(context) || context->state == CONTEXT_RESTORING,
         was_stopped = context_was_told_to_stop(context);
    record_exit_reason(context, how);
    stop_serving(context);
    clients_remove_all(context);
    if (had_started && !was_stopped)
        succession_keep_persistent(context);
    succession_clear(context);
    shares_drop_all(context);
    context_count_uses(context, -context->use_count);

    bool is_drained = was_stopped && context->key.device->drained;
    bool is_exiting = supervisor->phase == PHASE_STOPPED;
    if (is_drained)
        error_set(&context->failure, STATUS_UNAVAILABLE, DRAINED_REASON);
    else if (context->failure.status == STATUS_OK)
        error_set(&context->failure, STATUS_DISCONNECTED,
                  is_exiting ? STOPPING_REASON : "the context was stopped");
    if (!had_started && !was_stopped)
        note_failed_start(context);
    handovers_abort_all(context, had_started && !is_exiting && !is_drained);
}

static void on_context_call(struct rpc_peer *peer, uint32_t id, const struct method *method,
                            const union internal_params *params) {
    struct context *context = CONTAINER_OF(peer, struct context, child.peer);
    context->supervisor->hooks->on_context_call(context, id, method, params);
}

static void on_context_ending(struct child *child, const char *how) {
    struct context *context = CONTAINER_OF(child, struct context, child);
    if (*how && context_was_told_to_stop(context))
        report_kill(context, how);
    if (*how || context->page->cause[0] || context_was_told_to_stop(context) ||
        context->failure.status != STATUS_OK)
        end_service(context, how);
    else
        child_set_deadline(child, EXIT_MILLISECONDS, "has died, and is still leaving the driver");
}

/* Its memory stays charged until now, when the driver has it back. */
static void on_context_exit(struct child *child, const char *how) {
    struct context *context = CONTAINER_OF(child, struct context, child);
    end_service(context, how);
    list_remove(&context->in_all);
    queue_budget_divide(context->key.device);
    context_remove_users(context);
    uv_close((uv_handle_t *)&context->linger, free_context);
    context->supervisor->hooks->on_status_change(context->supervisor);
}

/* A context that is only being kept warm gives way. */
static bool make_room(struct user *owner, struct error *error) {
    uint64_t held = 0;
    list_for_each(context, &owner->supervisor->contexts, struct context, in_all)
        held += context->key.owner == owner && context_takes_clients(context);
    list_for_each(context, &owner->supervisor->contexts, struct context, in_all) {
        if (held >= owner->limits.contexts && context->key.owner == owner &&
            context_takes_clients(context) && context_is_empty(context)) {
            context_stop(context);
            held--;
        }
    }
    return user_check_quota(owner, "contexts (contexts)", owner->limits.contexts, held, 1, error);
}

/* `role` gives the process its name until it is assigned. */
static struct context *spawn(struct device *device, const char *role, struct error *error) {
    struct supervisor *supervisor = device->supervisor;
    static const struct child_handlers handlers = {on_context_call, on_context_exit,
                                                   on_context_ending, describe};
    uint64_t token;
    unsigned char secret[RECORD_SECRET_SIZE];
    if (getrandom(&token, sizeof token, 0) != sizeof token ||
        getrandom(secret, sizeof secret, 0) != sizeof secret) {
        error_set_errno(error, "cannot draw a token");
        return NULL;
    }
    SCOPED_FD page_fd = -1;
    struct context *context = malloc(sizeof *context);
    struct context_page *page =
        context ? shared_memory_create(sizeof *page, &page_fd, error) : NULL;
    if (!page) {
        if (!context)
            error_set_no_memory(error);
        free(context);
        return NULL;
    }
    /* The token has 53 bits, so that every language's numbers can hold it. */
    *context = (struct context){.supervisor = supervisor,
                                .key.device = device,
                                .token = token >> 11 | 1,
                                .page = page,
                                .start.on_reply = on_started,
                                .timeslice.granted = true};
    memcpy(context->secret, secret, sizeof secret);
    list_init(&context->handovers);
    list_init(&context->users);
    list_init(&context->timeslice.entity.in_fair_share);
    list_append(&supervisor->contexts, &context->in_all);
    uv_timer_init(supervisor->loop, &context->linger);
    child_spawn(&context->child, supervisor->loop, role, STDERR_FILENO, &handlers);
    context->child.peer.socket.received = &context->child.received;
    child_set_deadline(&context->child, START_MILLISECONDS, "hung in the driver");
    child_request(&context->child, &context->start, method_start(),
                  &(struct start_params){device->spec_text, device->info.protects,
                                         policy_daemon(supervisor->policy)->automatic_graphs},
                  page_fd);
    return context;
}

struct context *context_spawn(struct device *device, struct error *error) {
    return spawn(device, "standby", error);
}

/* Without a lifeline it still serves, but a fault or a restart then ends it. */
static void assign(struct context *context, const struct context_key *key) {
    SCOPED_ERROR(error);
    SCOPED_FD theirs = -1;
    context->key = *key;
    count_restart(key);
    if (child_is_ending(&context->child))
        return;
    bool is_first =
        !context->lifeline && (context->lifeline = lifeline_new(context, &theirs, &error));
    struct assign_params params = {is_first, context->token, key->name, key->isolated,
                                   key->shared != NULL};
    if (is_first)
        rpc_notify_with(&context->child.peer, method_assign(), &params, theirs);
    else
        rpc_notify(&context->child.peer, method_assign(), &params);
}

static struct context *take_process(const struct context_key *key, struct context *spare,
                                    struct error *error) {
    struct context *context = spare ? spare : standby_take(key->device);
    if (!context && !(context = spawn(key->device, "context", error)))
        return NULL;
    /* The list has each owner's oldest first. */
    list_remove(&context->in_all);
    list_append(&context->supervisor->contexts, &context->in_all);
    context->container_number = context_choose_container_number(key);
    return context;
}

static struct context *context_new(const struct context_key *key, struct error *error) {
    if (!backoff_check(backoff_of(key), error) || (key->owner && !make_room(key->owner, error)))
        return NULL;
    struct context *context = take_process(key, NULL, error);
    if (!context)
        return NULL;
    assign(context, key);
    if (context_has_started(context))
        context_begin_service(context);
    return context;
}

struct context *context_new_successor(const struct context_key *key, struct context *spare,
                                      uint64_t token, const unsigned char *secret,
                                      struct error *error) {
    struct context *context = take_process(key, spare, error);
    if (!context)
        return NULL;
    context->token = token;
    memcpy(context->secret, secret, sizeof context->secret);
    if (context->state == CONTEXT_RUNNING)
        context->state = CONTEXT_RESTORING;
    assign(context, key);
    return context;
}

bool context_can_pass_on(const struct context *context) {
    return context_key_is_runs(&context->key) && !context->page->has_heap;
}

struct context *contexts_find_spare(const struct context_key *key, const struct context *except) {
    if (!context_key_is_runs(key))
        return NULL;
    list_for_each(context, &key->device->supervisor->contexts, struct context, in_all)
        if (context != except && context->state == CONTEXT_RUNNING &&
            context_takes_clients(context) && context_is_empty(context) &&
            context_can_pass_on(context) && key_equal_but_name(&context->key, key))
            return context;
    return NULL;
}

struct context *context_get(const struct context_key *key, struct error *error) {
    list_for_each(context, &key->device->supervisor->contexts, struct context, in_all)
        if (!key->isolated && key_equal(&context->key, key) && context_takes_clients(context))
            return context;
    struct context *spare = contexts_find_spare(key, NULL);
    if (spare) {
        assign(spare, key);
        lifeline_store(spare);
    }
    return spare ? spare : context_new(key, error);
}

bool contexts_has(struct supervisor *supervisor, uint64_t token, uid_t uid) {
    list_for_each(context, &supervisor->contexts, struct context, in_all)
        if (context->token == token && context->state != CONTEXT_ENDED &&
            context_serves(context, uid))
            return true;
    return false;
}
