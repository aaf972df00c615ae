#include "daemon/supervisor/core/handover.h"

#include "daemon/supervisor/core/context_user.h"
#include "daemon/supervisor/core/queue_budget.h"

#define HANDOVER_ATTEMPTS 3

/* `error` is NULL when the context has taken the client. */
static void end_handover(struct handover *handover, const struct error *error) {
    struct context *context = handover->context;
    list_remove(&handover->in_context);
    struct client *client = client_find(context, handover->settings.client);
    if (error) {
        client_remove(client);
    } else {
        client->is_adopted = true;
        client_keep_socket(client, handover->fd);
        if (client->is_outdated)
            client_update_settings(client);
    }
    context_count_uses(context, !error);
    handover->done(handover, error);
}

static void on_adopted(struct rpc_call *call, const void *result, const struct error *error) {
    end_handover(CONTAINER_OF(call, struct handover, call), result ? NULL : error);
}

static void send_client(struct context *context, struct handover *handover) {
    SCOPED_ERROR(error);
    handover->call.on_reply = on_adopted;
    SCOPED_BYTES(record);
    record_seal_client(client_find(context, handover->settings.client), &record);
    if ((!record.failed || fail_no_memory(&error)) &&
        context_add_user(context, handover->user, (uid_t)handover->settings.uid, &error))
        child_request(&context->child, &handover->call, method_adopt(),
                      &(struct adopt_params){handover->settings,
                                             handover->received,
                                             {bytes_data(&record), bytes_size(&record)}},
                      handover->fd);
    else
        end_handover(handover, &error);
}

void handover_start(struct handover *handover) {
    SCOPED_ERROR(error);
    struct context *context = context_get(&handover->key, &error);
    if (!context || !client_add(context, handover, &error)) {
        if (context)
            context_count_uses(context, 0);
        handover->done(handover, &error);
        return;
    }
    uv_timer_stop(&context->linger);
    context_publish_container_limit(context);
    queue_budget_divide(context->key.device);
    handover->context = context;
    list_append(&context->handovers, &handover->in_context);
    if (context_has_started(context))
        send_client(context, handover);
}

void handovers_send_all(struct context *context) {
    list_for_each(handover, &context->handovers, struct handover, in_context)
        send_client(context, handover);
}

void handover_forget_client(struct handover *handover) {
    struct client *client = client_find(handover->context, handover->settings.client);
    if (client)
        client_remove(client);
    /* The context has not failed it. */
    handover->attempts -= handover->attempts > 0;
}

void handovers_abort_all(struct context *context, bool may_retry) {
    for (struct handover *handover;
         (handover = list_pop(&context->handovers, struct handover, in_context));) {
        if (may_retry && ++handover->attempts < HANDOVER_ATTEMPTS)
            handover_start(handover);
        else
            handover->done(handover, &context->failure);
    }
}
