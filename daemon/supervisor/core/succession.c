#include "daemon/supervisor/core/succession.h"

#include "daemon/ipc/log.h"
#include "daemon/supervisor/core/context_user.h"
#include "daemon/supervisor/core/handover.h"
#include "daemon/supervisor/core/profiles.h"
#include "daemon/supervisor/core/shares.h"
#include "daemon/supervisor/core/supervisor.h"
#include "util/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* A successor may find the device full or taken until its predecessor has left the driver. */
#define START_ATTEMPTS 6
/* Loading all the clients' code again can take long. */
#define RESTORE_MILLISECONDS 120000

/* What a successor has yet to take over. */
struct succession {
    struct lifeline *predecessor; /* one that an earlier supervisor has left, or NULL */
    bool is_awaited;              /* that has yet to save itself */
    int snapshot, process_fd;     /* each may be -1 */
    bool is_described;            /* the predecessor has listed its clients */
    bool awaits_exit;
    struct bytes renumbered;
    unsigned attempts;
    uint64_t since;
};

static struct succession *succession_new(void) {
    struct succession *succession = malloc(sizeof *succession);
    if (succession)
        *succession = (struct succession){.snapshot = -1, .process_fd = -1, .since = clock_now()};
    return succession;
}

static void succession_free(struct succession *succession) {
    if (!succession)
        return;
    lifeline_close(succession->predecessor);
    fd_close_aside(succession->snapshot);
    fd_close(&succession->process_fd);
    bytes_clear(&succession->renumbered);
    free(succession);
}

static void drop_spare(struct context *context) {
    struct context *spare = context->spare;
    context->spare = NULL;
    if (spare)
        spare->spare_for = NULL;
    if (spare && context_can_be_stopped(spare))
        context_stop(spare);
}

void succession_clear(struct context *context) {
    drop_spare(context);
    succession_free(context->succession);
    context->succession = NULL;
    lifeline_close(context->lifeline);
    context->lifeline = NULL;
}

static void retire(struct lifeline *lifeline) {
    if (lifeline)
        rpc_notify(&lifeline->peer, method_retire(), &(struct retire_params){lifeline->is_ordered});
}

/* Its clients' pause is shortest if the next process has opened the device before. */
static void prepare_spare(struct context *context) {
    SCOPED_ERROR(error);
    struct device *device = context->key.device;
    if (!context->spare && !(context->spare = standby_take(device)))
        context->spare = context_spawn(device, &error);
    if (context->spare)
        context->spare->spare_for = context;
    if (!context->spare || context_has_started(context->spare))
        retire(context->lifeline);
}

static void on_restored(struct rpc_call *call, const void *result, const struct error *error) {
    (void)error;
    struct context *context = CONTAINER_OF(call, struct context, restore);
    if (!result || context->state != CONTEXT_RESTORING)
        return;
    profiles_note_pause(context, context->succession->since);
    succession_free(context->succession);
    context->succession = NULL;
    context->state = CONTEXT_RUNNING;
    child_clear_deadline(&context->child);
    clients_catch_up(context);
    shares_catch_up(context);
    context_begin_service(context);
    context_count_uses(context, -1);
}

static void send_restore(struct context *context) {
    struct succession *succession = context->succession;
    if (succession->awaits_exit && succession->process_fd >= 0)
        rpc_notify_with(&context->child.peer, method_await_exit(), &(struct await_exit_params){0},
                        succession->process_fd);
    if (succession->snapshot < 0)
        shares_send_persistent(context);
    struct restore_params params = {succession->snapshot >= 0,
                                    {bytes_size(&succession->renumbered) / sizeof(wire_renumbering),
                                     (const void *)bytes_data(&succession->renumbered)},
                                    succession->awaits_exit};
    context->restore.on_reply = on_restored;
    child_set_deadline(&context->child, RESTORE_MILLISECONDS, "hung while it restored the context");
    child_request(&context->child, &context->restore, method_restore(), &params,
                  succession->snapshot);
}

/* It counts as a use, so that the context and the daemon stay. Takes `succession` if it succeeds.
 */
static struct context *start_successor(const struct orphan *orphan, struct context *spare,
                                       struct succession *succession) {
    SCOPED_ERROR(error);
    struct context *successor =
        context_new_successor(&orphan->key, spare, orphan->token, orphan->secret, &error);
    if (!successor) {
        log_line("context '%s' gets no new process: %s", orphan->key.name, error_text(&error));
        return NULL;
    }
    successor->succession = succession;
    if (succession->predecessor)
        succession->predecessor->context = successor;
    context_count_uses(successor, 1);
    return successor;
}

/* Gives all that `old` serves to a new process, which is yet to be sent its snapshot. */
static struct context *hand_on(struct context *old, struct succession *succession) {
    struct orphan orphan = {old->key, old->token};
    memcpy(orphan.secret, old->secret, sizeof orphan.secret);
    struct context *spare = old->spare && context_takes_clients(old->spare) ? old->spare : NULL;
    if (spare)
        old->spare = spare->spare_for = NULL;
    struct context *successor = start_successor(&orphan, spare, succession);
    if (!successor)
        return NULL;
    SCOPED_ERROR(error);
    successor->container_number = old->container_number;
    list_for_each(context_user, &old->users, struct context_user, in_context)
        context_add_user(successor, context_user->user, context_user->uid, &error);
    list_for_each(handover, &old->handovers, struct handover, in_context)
        handover_forget_client(handover);
    clients_move(old, successor);
    shares_move(old, successor);
    old->supervisor->hooks->on_context_replaced(old, successor);
    /* That of `old`'s own succession, if it is a successor that has failed to start. */
    int uses = old->use_count - (old->succession != NULL);
    old->succession = NULL;
    context_count_uses(successor, uses);
    context_end_quietly(old);
    return successor;
}

static void add_users(struct context *context, const struct saved_params *saved,
                      msgpack_zone *zone) {
    for (size_t i = 0; i < saved->users.count; i++) {
        SCOPED_ERROR(error);
        wire_user_record record;
        if (!record_unseal(context->secret, saved->users.items[i], wire_user_record_type(), &record,
                           zone) ||
            context_serves(context, (uid_t)record.uid))
            continue;
        struct user *user = record_find_user(context->supervisor, &record, &error);
        if (!user || !context_add_user(context, user, (uid_t)record.uid, &error))
            log_line("context '%s': %s", context->key.name, error_text(&error));
    }
}

static int compare_ids(const void *a, const void *b) {
    uint64_t left = ((const wire_client_record *)a)->settings.client;
    uint64_t right = ((const wire_client_record *)b)->settings.client;
    return (left > right) - (left < right);
}

/* The context is the authority on which of its clients are left. */
static void settle_clients(struct context *context, const struct saved_params *saved,
                           bool are_known, msgpack_zone *zone) {
    size_t count = 0;
    wire_client_record *records = zone_allocate(zone, saved->clients.count, sizeof *records);
    for (size_t i = 0; records && i < saved->clients.count; i++)
        count += record_unseal(context->secret, saved->clients.items[i], wire_client_record_type(),
                               &records[count], zone);
    if (!records)
        return;
    qsort(records, count, sizeof *records, compare_ids);
    list_for_each(client, &context->supervisor->clients, struct client, in_all) {
        wire_client_record key = {.settings.client = client->recorded_id};
        if (are_known && client->context == context && client->is_adopted &&
            !bsearch(&key, records, count, sizeof *records, compare_ids)) {
            client_remove(client);
            context_count_uses(context, -1);
        }
    }
    for (size_t i = 0; !are_known && i < count; i++)
        if (i == 0 || compare_ids(&records[i - 1], &records[i]) != 0)
            client_add_recorded(context, &records[i]);
}

static void take_description(struct context *successor, const struct described_params *described) {
    const struct saved_params records = {
        .users = {described->users.count, described->users.items},
        .clients = {described->clients.count, described->clients.items}};
    SCOPED_ZONE(zone);
    if (!zone || successor->succession->is_described)
        return;
    successor->succession->is_described = true;
    add_users(successor, &records, zone);
    settle_clients(successor, &records, false, zone);
}

static void take_snapshot(struct context *successor, const struct saved_params *saved, int snapshot,
                          bool knows_clients) {
    struct succession *succession = successor->succession;
    SCOPED_ZONE(zone);
    succession->snapshot = snapshot;
    succession->awaits_exit = saved->awaits_exit;
    succession->is_awaited = false;
    if (zone) {
        add_users(successor, saved, zone);
        settle_clients(successor, saved, knows_clients, zone);
    }
    clients_list_renumbered(successor, &succession->renumbered);
    send_restore(successor);
}

static void on_saved(struct context *old, const struct saved_params *saved, int snapshot) {
    /* What it has said before comes first. */
    struct lifeline *lifeline = old->lifeline;
    old->lifeline = NULL;
    rpc_peer_drain(&old->child.peer);
    lifeline_close(lifeline);
    struct succession *succession =
        snapshot >= 0 && context_can_be_stopped(old) ? succession_new() : NULL;
    if (succession && !old->child.exited)
        succession->process_fd = (int)syscall(SYS_pidfd_open, old->child.process.pid, 0);
    struct context *successor = succession ? hand_on(old, succession) : NULL;
    if (successor) {
        context_remove_users(old);
        take_snapshot(successor, saved, snapshot, true);
        handovers_abort_all(old, true);
        return;
    }
    succession_free(succession);
    fd_close_aside(snapshot);
    if (context_can_be_stopped(old))
        context_stop(old);
}

static bool is_predecessor(const struct lifeline *lifeline) {
    return lifeline != lifeline->context->lifeline;
}

void succession_on_call(struct lifeline *lifeline, const struct method *method,
                        const union internal_params *params) {
    struct context *context = lifeline->context;
    bool is_own = !is_predecessor(lifeline);
    bool is_awaited = !is_own && context->succession->is_awaited;
    if (method == method_described() && is_awaited) {
        take_description(context, &params->described);
    } else if (method == method_published() && is_awaited) {
        shares_add(context, &params->published, &lifeline->received);
    } else if (method == method_withdrawn() && is_awaited) {
        shares_remove(context, params->withdrawn.name);
    } else if (method == method_work_cut_off()) {
        context_note_cut_off(context, params->work_cut_off.cause);
    } else if (method == method_wants_successor() && is_own && context->state == CONTEXT_RUNNING) {
        if (params->wants_successor.wants)
            prepare_spare(context);
        else if (!lifeline->is_ordered)
            drop_spare(context);
    } else if (method == method_saved()) {
        int snapshot = params->saved.has_snapshot ? fd_queue_take(&lifeline->received) : -1;
        if (is_own && !context->succession) {
            on_saved(context, &params->saved, snapshot);
        } else if (is_awaited) {
            context->succession->process_fd = fd_take(&lifeline->process_fd);
            take_snapshot(context, &params->saved, snapshot, context->succession->is_described);
        } else {
            fd_close_aside(snapshot);
        }
    }
}

void succession_on_hang_up(struct lifeline *lifeline) {
    struct context *context = lifeline->context;
    if (!is_predecessor(lifeline)) {
        if (lifeline->is_ordered)
            log_line("warning: context '%s' cannot move to a new process", context->key.name);
        lifeline->is_ordered = false;
        drop_spare(context);
        return;
    }
    if (!context->succession->is_awaited)
        return;
    int persistent = context->persistent_buffers;
    shares_keep_only_held(context);
    context_count_uses(context, context->persistent_buffers - persistent);
    take_snapshot(context, &(struct saved_params){0}, -1, true);
}

struct rpc_peer *succession_predecessor(const struct context *context) {
    const struct succession *succession = context->succession;
    return succession && succession->is_awaited ? &succession->predecessor->peer : NULL;
}

void succession_note_start(struct context *context) {
    if (context->spare_for)
        retire(context->spare_for->lifeline);
    if (context->succession && context->succession->is_awaited) {
        child_clear_deadline(&context->child);
        retire(context->succession->predecessor);
    }
}

bool succession_note_end(struct context *context) {
    if (context->spare_for) {
        context->spare_for->spare = NULL;
        retire(context->spare_for->lifeline);
        context->spare_for = NULL;
    }
    if (context->lifeline)
        rpc_peer_drain(&context->lifeline->peer);
    struct succession *succession = context->succession;
    /* One that has opened the device has also read the snapshot. */
    bool is_unread = context->state == CONTEXT_STARTING || context->state == CONTEXT_START_FAILED ||
                     (context->state == CONTEXT_RESTORING && succession->is_awaited);
    if (!succession || !is_unread || ++succession->attempts == START_ATTEMPTS)
        return context->state == CONTEXT_ENDED;
    struct context *successor = hand_on(context, succession);
    if (!successor)
        return false;
    if (succession->is_awaited)
        retire(succession->predecessor);
    else
        send_restore(successor);
    handovers_abort_all(context, true);
    return true;
}

void succession_keep_persistent(struct context *context) {
    bool has_failed_at_it = context->succession && context->succession->snapshot < 0;
    if (has_failed_at_it || context->key.device->drained ||
        supervisor_is_stopping(context->supervisor) || !shares_keep_only_held(context))
        return;
    context_count_uses(context, context->persistent_buffers - context->use_count);
    succession_free(context->succession);
    context->succession = NULL;
    struct succession *succession = succession_new();
    struct context *successor = succession ? hand_on(context, succession) : NULL;
    if (successor)
        send_restore(successor);
    else
        succession_free(succession);
}

void contexts_replace_all(struct supervisor *supervisor) {
    list_for_each(context, &supervisor->contexts, struct context, in_all) {
        if (context->state != CONTEXT_RUNNING || !context->lifeline ||
            context->lifeline->is_ordered || context->lifeline->peer.ended ||
            context_is_empty(context))
            continue;
        context->lifeline->is_ordered = true;
        prepare_spare(context);
    }
}

void contexts_inherit(struct supervisor *supervisor, int packed) {
    SCOPED_ERROR(error);
    struct orphan orphan;
    if (!lifeline_unpack(supervisor, packed, &orphan, &error)) {
        /* Its descriptor keeps it alive. */
        bool stays = error.status == STATUS_UNSUPPORTED;
        log_line("warning: a context of the last daemon %s: %s",
                 stays ? "serves only its present clients, without compiles, until they leave"
                       : "ends",
                 error_text(&error));
        if (!stays)
            close(packed);
        return;
    }
    close(packed);
    orphan.key.device->info.protects |= orphan.protects;
    orphan.lifeline->is_ordered = true;
    struct succession *succession = succession_new();
    if (!succession) {
        lifeline_close(orphan.lifeline);
        return;
    }
    succession->predecessor = orphan.lifeline;
    succession->is_awaited = true;
    rpc_notify(&orphan.lifeline->peer, method_describe(), &(struct describe_params){0});
    struct context *successor = start_successor(&orphan, NULL, succession);
    if (!successor)
        succession_free(succession);
    else if (successor->state == CONTEXT_RESTORING)
        succession_note_start(successor);
}

bool contexts_await_restart(const struct supervisor *supervisor) {
    list_for_each(context, &supervisor->contexts, struct context, in_all)
        if (succession_predecessor(context) || (context->lifeline && context->lifeline->is_ordered))
            return true;
    return false;
}

bool contexts_are_being_replaced(const struct supervisor *supervisor) {
    list_for_each(context, &supervisor->contexts, struct context, in_all)
        if (context->succession || (context->lifeline && context->lifeline->is_ordered))
            return true;
    return false;
}
