#include "daemon/context/rpc/replacement.h"

#include "daemon/context/rpc/connection.h"
#include "daemon/context/rpc/server_snapshot.h"
#include "util/clock.h"
#include "util/loss.h"
#include "util/text.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

/* A kernel that fills the device can keep the others' from ever starting. */
#define STARVATION_TIME (10 * SECOND)
/* For the worker, which may be stuck in the driver behind the kernel that is to be stopped. */
#define COPYING_TIME (5 * SECOND)
/* Leaving the driver would slow the successor's calls, so this process waits for those. */
#define LINGER_MILLISECONDS 1000
#define ORPHAN_CHECK_MILLISECONDS 500
/* Memory that cannot be exported passes through the host's, of which it may take this fraction. */
#define HOST_FRACTION 4

static struct context *context_of(const struct replacement *replacement) {
    return replacement->server->context;
}

static size_t copied_size(const struct context *context) {
    size_t size = 0;
    list_for_each(pool, &context->heap.pools, struct pool, in_heap)
        list_for_each(slab, &pool->slabs, struct slab, in_pool)
            size += slab->chunk.place || slab->used == 0 ? 0 : slab->chunk.size;
    return size;
}

static bool is_too_large(const struct context *context) {
    return copied_size(context) > host_memory_installed() / HOST_FRACTION;
}

static bool is_doomed(struct connection *connection, bool is_fault, uint64_t now) {
    struct session *session = &connection->session;
    list_for_each(hw, &session->context->scheduler.bound, struct hw_stream, in_scheduler)
        if (hw->queue->client == &session->sched && hw_stream_is_late(hw, now))
            return true;
    return is_fault && session_is_in_device(session);
}

/* Whether a successor would have anything to serve, and could get the memory for that. */
static bool is_worth_saving(const struct replacement *replacement, bool is_fault, uint64_t now) {
    const struct context *context = context_of(replacement);
    if (!replacement->has_lifeline || replacement->lifeline.ended ||
        (is_fault && !context->device.protects) || is_too_large(context))
        return false;
    list_for_each(connection, &replacement->server->connections, struct connection, in_server) {
        const struct session *session = &connection->session;
        bool is_spared = !session->sched.interruption && !is_doomed(connection, is_fault, now);
        if (session->closed
                ? is_spared && !session->sched.cancelled && session->sched.work.count > 0
                : is_spared || connection->allows_recovery)
            return true;
    }
    list_for_each(share, &context->shares.shares, struct share, in_table)
        if (share->info.persistent)
            return true;
    return false;
}

static void interrupt_doomed(struct replacement *replacement, const char *cause, bool is_fault,
                             uint64_t now) {
    SCOPED_BYTES(reason);
    bytes_printf(&reason, "%s", cause);
    context_page_describe(context_of(replacement)->config.page, &reason);
    rpc_notify(&replacement->lifeline, method_work_cut_off(),
               &(struct work_cut_off_params){bytes_text(&reason)});
    list_for_each(connection, &replacement->server->connections, struct connection, in_server)
        if (is_doomed(connection, is_fault, now))
            connection_interrupt(connection, bytes_text(&reason));
}

/* A client that has gone is saved only for the work that it has left to be done. */
static void interrupt_if_incomplete(struct connection *connection, const char *cause) {
    struct session *session = &connection->session;
    bool is_incomplete = session_would_lose_state(session, true) || session_is_in_device(session);
    if (!variable_copies_are_current(session)) {
        session_note_loss(session, "its modules' variables may have earlier values");
        is_incomplete = true;
    }
    SCOPED_TEXT reason = is_incomplete ? interruption_explain(&session->interruption, cause) : NULL;
    if (is_incomplete ||
        (session->closed && (session->sched.cancelled || !session->sched.work.count)))
        connection_interrupt(connection, reason ? reason : cause);
}

static void on_save_error(struct snapshot *snapshot, const char *cause) {
    struct context_page *page = ((struct context *)snapshot->owner)->config.page;
    snprintf(page->cause, sizeof page->cause, "the context could not be saved: %s", cause);
    context_page_finish();
    _exit(EXIT_FAILURE);
}

/* Before the process ends. What it has said of clients, names and profiles must come first. */
static void flush_to_supervisor(struct context *context) {
    list_for_each(session, &context->sessions, struct session, in_context)
        timeline_remove_client(&session->sched);
    if (!context->config.supervisor->ended)
        async_socket_drain(&context->config.supervisor->socket);
}

/* It does not return. */
static void leave_unsaved(struct replacement *replacement, const char *cause) {
    struct context *context = context_of(replacement);
    bool is_profiled = false;
    list_for_each(session, &context->sessions, struct session, in_context)
        is_profiled |= session->sched.is_profiled;
    if (is_profiled)
        flush_to_supervisor(context);
    replacement->leave(replacement, cause);
}

static void send_saved(struct replacement *replacement, int snapshot, const struct bytes *clients,
                       bool awaits_exit) {
    struct context *context = context_of(replacement);
    SCOPED_BYTES(users);
    accounts_list_records(&context->accounts, &users);
    accounts_detach(&context->accounts);
    flush_to_supervisor(context);
    struct saved_params params = {
        snapshot >= 0,
        {bytes_size(&users) / sizeof(wire_bytes), (const void *)bytes_data(&users)},
        {bytes_size(clients) / sizeof(wire_bytes), (const void *)bytes_data(clients)},
        awaits_exit};
    if (snapshot >= 0)
        rpc_notify_with(&replacement->lifeline, method_saved(), &params, snapshot);
    else
        rpc_notify(&replacement->lifeline, method_saved(), &params);
    async_socket_drain(&replacement->lifeline.socket);
}

/* It does not return. */
static void save(struct replacement *replacement, const char *cause) {
    struct server *server = replacement->server;
    struct scheduler *scheduler = &server->context->scheduler;
    replacement->is_saving = true;
    variable_copies_take_published(server->context);
    list_for_each(connection, &server->connections, struct connection, in_server)
        interrupt_if_incomplete(connection, cause);
    server_close_broken(server);
    list_for_each(connection, &server->connections, struct connection, in_server)
        if (connection->session.closed && connection->session.sched.cancelled)
            connection_interrupt(connection, cause);
    server_flush(server);
    bool awaits_exit =
        copied_size(server->context) > 0 ||
        (scheduler->bound_count > 0 && !(scheduler->fault && hip.fault_stops_all_work));
    SCOPED_BYTES(clients);
    int sender, snapshot = server_save(server, &sender, &clients, on_save_error);
    send_saved(replacement, snapshot, &clients, awaits_exit);
    close(snapshot);
    bytes_clear(&clients);
    if (!awaits_exit)
        poll(&(struct pollfd){sender}, 1, LINGER_MILLISECONDS);
    replacement->leave(replacement, NULL);
}

/* It does not return. */
static void survive_fault(struct replacement *replacement, const char *cause) {
    struct context *context = context_of(replacement);
    if (!context->scheduler.fault)
        context->scheduler.fault = cause;
    scheduler_catch_up(&context->scheduler);
    if (!is_worth_saving(replacement, true, 0))
        leave_unsaved(replacement, cause);
    suspects_note_fault(context);
    interrupt_doomed(replacement, cause, true, 0);
    save(replacement, cause);
}

/* Stopping a dead client's kernel by default must cost the others nothing. But it must not hold up
 * a replacement that comes anyway. */
static bool is_tolerated(const struct replacement *replacement, const struct hw_stream *late) {
    if (!late->breadcrumbs->orphaned || late->queue->client->deadlines.grace ||
        replacement->phase != REPLACEMENT_NONE)
        return false;
    list_for_each(connection, &replacement->server->connections, struct connection, in_server)
        if (!connection->session.closed && session_would_lose_state(&connection->session, false))
            return true;
    return false;
}

static void stop_late_work(struct replacement *replacement, uint64_t now) {
    struct scheduler *scheduler = &context_of(replacement)->scheduler;
    char cause[sizeof scheduler->config.page->cause] = "";
    scheduler->has_late = false;
    list_for_each(hw, &scheduler->bound, struct hw_stream, in_scheduler) {
        if (hw_stream_is_late(hw, now) && is_tolerated(replacement, hw))
            sched_client_abandon(hw->queue->client);
        else if (hw_stream_is_late(hw, now) && !*cause)
            watchdog_describe(hw->breadcrumbs, cause, sizeof cause);
    }
    if (!*cause)
        return;
    if (!is_worth_saving(replacement, false, now))
        leave_unsaved(replacement, cause);
    interrupt_doomed(replacement, cause, false, now);
    if (replacement->phase != REPLACEMENT_NONE)
        return;
    replacement->phase = REPLACEMENT_AWAITING_SUCCESSOR;
    rpc_notify(&replacement->lifeline, method_wants_successor(),
               &(struct wants_successor_params){true});
}

struct drain {
    bool has_abandoned, is_crowded_out, is_busy;
};

static struct drain survey(const struct scheduler *scheduler) {
    struct drain drain = {0};
    list_for_each(hw, &scheduler->bound, struct hw_stream, in_scheduler) {
        drain.has_abandoned |= hw->is_abandoned;
        drain.is_busy |= !hw->is_abandoned;
        list_for_each(op, &hw->queue->inflight, struct op, in_queue)
            drain.is_crowded_out |= hw->is_abandoned && op->cost.fills_device;
    }
    return drain;
}

/* Returns whether all of them are ready to be saved. */
static bool prepare_sessions(const struct context *context) {
    bool are_ready = true;
    list_for_each(session, &context->sessions, struct session, in_context) {
        variable_copies_hurry(session);
        are_ready &=
            variable_copies_are_current(session) && !sched_client_is_within_group(&session->sched);
    }
    return are_ready;
}

/* As for an idle window, short work flows while a long kernel is waited for. */
static void drain(struct replacement *replacement, uint64_t now) {
    struct context *context = context_of(replacement);
    struct scheduler *scheduler = &context->scheduler;
    struct drain drain = survey(scheduler);
    struct device_load load = scheduler_load(scheduler);
    if (!drain.has_abandoned && !replacement->is_ordered) {
        replacement->phase = REPLACEMENT_NONE;
        uv_timer_stop(&replacement->timer);
        scheduler_set_admission(scheduler, UINT64_MAX);
        rpc_notify(&replacement->lifeline, method_wants_successor(),
                   &(struct wants_successor_params){false});
        return;
    }
    bool gives_up = drain.is_crowded_out && now - replacement->draining_since > STARVATION_TIME &&
                    load.oldest > STARVATION_TIME;
    scheduler_set_admission(scheduler, load.longest >= LONG_WORK && !gives_up
                                           ? quiesce_admission_beside(load.oldest)
                                           : 0);
    if (drain.is_busy && !gives_up) {
        replacement->drained_at = now;
        return;
    }
    if (!prepare_sessions(context) && now - replacement->drained_at < COPYING_TIME)
        return;
    if (is_worth_saving(replacement, false, 0))
        save(replacement, PLANNED_CAUSE);
    if (is_too_large(context))
        leave_unsaved(replacement, PLANNED_CAUSE ", and its memory, which this device cannot "
                                                 "export, was too much to pass through the host's");
    send_saved(replacement, -1, &(struct bytes){0}, false);
    replacement->leave(replacement, NULL);
}

void replacement_act(struct replacement *replacement) {
    const struct scheduler *scheduler = &context_of(replacement)->scheduler;
    char cause[sizeof scheduler->config.page->cause];
    if (replacement->abort_cause)
        survive_fault(replacement, replacement->abort_cause);
    if (scheduler->fault) {
        snprintf(cause, sizeof cause, LOSS_FAULT "%s", scheduler->fault);
        survive_fault(replacement, cause);
    }
    if (scheduler->has_late)
        stop_late_work(replacement, clock_now());
    if (replacement->phase == REPLACEMENT_DRAINING)
        drain(replacement, clock_now());
}

/* It only keeps the loop from sleeping. */
static void on_timer(uv_timer_t *timer) {
    uv_stop(timer->loop);
}

/* A kernel may run for hours yet, and meanwhile the new supervisor must know what is here. */
static void describe(struct replacement *replacement) {
    struct context *context = context_of(replacement);
    SCOPED_BYTES(users);
    SCOPED_BYTES(clients);
    accounts_list_records(&context->accounts, &users);
    list_for_each(connection, &replacement->server->connections, struct connection, in_server) {
        wire_bytes record = {bytes_data(&connection->record), bytes_size(&connection->record)};
        bytes_append(&clients, &record, sizeof record);
    }
    if (users.failed || clients.failed)
        return;
    rpc_notify(
        &replacement->lifeline, method_described(),
        &(struct described_params){
            {bytes_size(&users) / sizeof(wire_bytes), (const void *)bytes_data(&users)},
            {bytes_size(&clients) / sizeof(wire_bytes), (const void *)bytes_data(&clients)}});
    share_table_redirect(&context->shares, &replacement->lifeline);
}

static void retire(struct replacement *replacement, bool is_order) {
    replacement->is_ordered |= is_order;
    if (replacement->phase != REPLACEMENT_DRAINING)
        replacement->draining_since = replacement->drained_at = clock_now();
    replacement->phase = REPLACEMENT_DRAINING;
    uv_timer_start(&replacement->timer, on_timer, 1, 1);
}

static void on_call(struct rpc_peer *peer, uint32_t id, const struct method *method,
                    const union internal_params *params) {
    (void)id;
    struct replacement *replacement = CONTAINER_OF(peer, struct replacement, lifeline);
    if (method == method_retire())
        retire(replacement, params->retire.is_order);
    if (method == method_describe())
        describe(replacement);
    list_for_each(connection, &replacement->server->connections, struct connection, in_server)
        if (method == method_evict_client() &&
            connection->recorded_id == params->evict_client.client)
            connection_evict(connection, &params->evict_client);
}

/* Otherwise the supervisor's own socket still holds its last messages. */
static void on_end(struct rpc_peer *peer, const struct error *error) {
    (void)error;
    struct replacement *replacement = CONTAINER_OF(peer, struct replacement, lifeline);
    if (context_of(replacement)->config.supervisor->ended)
        replacement->leave(replacement, NULL);
    /* If it has ended for lack of memory, the supervisor must not wait for a snapshot. */
    shutdown(peer->socket.fd, SHUT_RDWR);
}

void replacement_init(struct replacement *replacement, struct server *server,
                      void (*leave)(struct replacement *replacement, const char *cause)) {
    replacement->server = server;
    replacement->leave = leave;
    uv_timer_init(server->context->config.loop, &replacement->timer);
    uv_timer_init(server->context->config.loop, &replacement->orphan_timer);
}

bool replacement_open_lifeline(struct replacement *replacement, int fd, struct error *error) {
    static const struct rpc_handlers handlers = {on_call, on_end};
    replacement->has_lifeline =
        rpc_peer_open(&replacement->lifeline, replacement->timer.loop, fd, &handlers, error);
    return replacement->has_lifeline;
}

static bool holds_anything(const struct replacement *replacement) {
    return !list_empty(&replacement->server->connections) ||
           context_of(replacement)->shares.count > 0;
}

static void on_orphan_timer(uv_timer_t *timer) {
    struct replacement *replacement = CONTAINER_OF(timer, struct replacement, orphan_timer);
    if (!holds_anything(replacement))
        replacement->leave(replacement, NULL);
}

bool replacement_outlive_supervisor(struct replacement *replacement) {
    if (!replacement->has_lifeline || replacement->lifeline.ended || !holds_anything(replacement))
        return false;
    fairness_set_timeslice(&context_of(replacement)->scheduler.fairness, true, false);
    uv_timer_start(&replacement->orphan_timer, on_orphan_timer, ORPHAN_CHECK_MILLISECONDS,
                   ORPHAN_CHECK_MILLISECONDS);
    return true;
}
