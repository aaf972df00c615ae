/* Methods that share buffers and events between clients. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/rpc/methods/borrow.h"
#include "daemon/context/session/buffer.h"
#include "daemon/context/session/event.h"
#include "daemon/context/session/read_only.h"
#include "daemon/context/session/share.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A buffer that is published once it has become read-only. */
struct publication {
    struct call call;
    struct protection protection;
    uint64_t id;
    wire_share info;
    char name[SHARE_TEXT_LIMIT + 1], label[SHARE_TEXT_LIMIT + 1];
};

static void on_protected(struct protection *protection, const struct error *failure) {
    struct publication *publication = CONTAINER_OF(protection, struct publication, protection);
    struct session *session = publication->call.session;
    SCOPED_ERROR(error);
    /* Its id may have ended meanwhile. */
    if (!failure && handle_table_get(&session->handles, publication->id, &buffer_type, &error) &&
        share_add(&session->context->shares, &protection->buffer->object, &publication->info,
                  &error))
        call_finish(&publication->call, NULL, NULL);
    else
        call_finish_failed(&publication->call, failure ? failure : &error);
    free(publication);
}

static bool publish_read_only(struct call *call, uint64_t id, struct buffer *buffer,
                              const wire_share *info, struct error *error) {
    if (!share_check(&call->session->context->shares, &buffer->object, info, error) ||
        !protection_check(buffer, error))
        return false;
    struct publication *publication = malloc(sizeof *publication);
    if (!publication)
        return fail_no_memory(error);
    *publication = (struct publication){.protection.done = on_protected, .id = id, .info = *info};
    snprintf(publication->name, sizeof publication->name, "%s", info->name);
    snprintf(publication->label, sizeof publication->label, "%s", info->label);
    publication->info.name = publication->name;
    publication->info.label = publication->label;
    call_park(&publication->call, call, true);
    protection_start(&publication->protection, call->session, buffer);
    return true;
}

HANDLER(publish) {
    struct session *session = call->session;
    const struct handle_table *handles = &session->handles;
    SCOPED_ERROR(no_event);
    struct event *event = handle_table_get(handles, params->object, &event_type, &no_event);
    struct buffer *buffer =
        event ? NULL : handle_table_get(handles, params->object, &buffer_type, error);
    if (!event && !buffer)
        return false;
    if (event && (params->persistent || params->read_only))
        return fail(error, STATUS_INVALID_ARGUMENT, "only a buffer can be %s",
                    params->persistent ? "persistent" : "read-only");
    if (params->persistent && session->context->isolated)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "nobody could ever reach a persistent buffer in an isolated context");
    wire_share info = {.name = params->name,
                       .label = params->label ? params->label : "",
                       .size = buffer ? buffer->size : 0,
                       .host = buffer && buffer->host,
                       .event = event != NULL,
                       .persistent = params->persistent,
                       .uid = account_uid(session->account),
                       .read_only = buffer && (params->read_only || buffer->is_read_only)};
    if (buffer && params->read_only)
        return publish_read_only(call, params->object, buffer, &info, error);
    if (!share_add(&session->context->shares, event ? &event->object : &buffer->object, &info,
                   error))
        return false;
    if (event)
        event_start_counting(event, handle_table_lookup(handles, params->object));
    else if (buffer->module)
        variable_copies_note_published((struct module *)buffer->module);
    return true;
}

HANDLER(unpublish) {
    struct share *share = share_find(&call->session->context->shares, params->name);
    if (!share)
        return refuse_missing(call, params->name, error);
    share_remove(share);
    return true;
}

static bool open_share(struct call *call, uint64_t id, const struct share *share,
                       const struct object_type *type, struct error *error) {
    if (share->object->type != type)
        return fail(error, STATUS_INVALID_ARGUMENT, "'%s' is no %s: its kind is %s", share->name,
                    type->name, share->object->type->name);
    object_retain(share->object);
    return handle_table_add(&call->session->handles, id, share->object, error);
}

HANDLER(buffer_open) {
    const struct share *share = share_find(&call->session->context->shares, params->name);
    if (!share)
        return borrow(call, params->id, params->name, error);
    if (!open_share(call, params->id, share, &buffer_type, error))
        return false;
    wire_buffer info = buffer_describe((struct buffer *)share->object);
    return call_reply(call, &info);
}

HANDLER(event_open) {
    const struct share *share = share_find(&call->session->context->shares, params->name);
    return share ? open_share(call, params->id, share, &event_type, error)
                 : refuse_missing(call, params->name, error);
}
