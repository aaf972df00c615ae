#include "daemon/context/session/share.h"

#include "daemon/context/session/buffer.h"
#include "daemon/context/session/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void share_table_init(struct share_table *table, struct rpc_peer *supervisor) {
    *table = (struct share_table){.supervisor = supervisor};
    list_init(&table->shares);
}

bool share_check(const struct share_table *table, const struct object *object,
                 const wire_share *info, struct error *error) {
    if (!*info->name || strlen(info->name) > SHARE_TEXT_LIMIT ||
        strlen(info->label) > SHARE_TEXT_LIMIT)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "a name has 1 to %d bytes, and a label at most that", SHARE_TEXT_LIMIT);
    if (share_find(table, info->name))
        return fail(error, STATUS_EXISTS, "the name '%s' is taken in this context", info->name);
    if (object->share)
        return fail(error, STATUS_EXISTS, "this %s is published already, as '%s'",
                    object->type->name, object->share->name);
    return table->count < SHARE_LIMIT ||
           fail(error, STATUS_OVER_LIMIT, "a context holds at most %d names", SHARE_LIMIT);
}

/* The supervisor holds a persistent buffer's memory too, in case this process dies. */
static void announce(const struct share *share) {
    struct published_params params = {share->info};
    int fd = share->info.persistent
                 ? buffer_storage((struct buffer *)share->object, &params.storage)
                 : -1;
    params.has_storage = fd >= 0;
    if (fd >= 0)
        rpc_notify_with(share->table->supervisor, method_published(), &params, fd);
    else
        rpc_notify(share->table->supervisor, method_published(), &params);
}

void share_table_redirect(struct share_table *table, struct rpc_peer *supervisor) {
    table->supervisor = supervisor;
    list_for_each(share, &table->shares, struct share, in_table)
        announce(share);
}

bool share_add(struct share_table *table, struct object *object, const wire_share *info,
               struct error *error) {
    if (!share_check(table, object, info, error))
        return false;
    struct share *share = malloc(sizeof *share);
    if (!share)
        return fail_no_memory(error);
    *share = (struct share){.table = table, .object = object, .info = *info};
    snprintf(share->name, sizeof share->name, "%s", info->name);
    snprintf(share->label, sizeof share->label, "%s", info->label);
    share->info.name = share->name;
    share->info.label = share->label;
    share->info.device = share->info.context = "";
    list_append(&table->shares, &share->in_table);
    table->count++;
    object->share = share;
    object_retain(object);
    announce(share);
    return true;
}

struct share *share_find(const struct share_table *table, const char *name) {
    list_for_each(share, &table->shares, struct share, in_table)
        if (strcmp(share->name, name) == 0)
            return share;
    return NULL;
}

void share_remove(struct share *share) {
    rpc_notify(share->table->supervisor, method_withdrawn(),
               &(struct withdrawn_params){share->name});
    list_remove(&share->in_table);
    share->table->count--;
    share->object->share = NULL;
    object_release(share->object);
    free(share);
}

void share_table_snapshot(struct snapshot *snapshot, struct share_table *table) {
    snapshot_for_each(snapshot, share, &table->shares, struct share, in_table) {
        SCOPED_ERROR(error);
        struct object *object = share ? share->object : NULL;
        wire_share info = share ? share->info : (wire_share){0};
        object_snapshot_unowned(snapshot, &object);
        snapshot_wire(snapshot, wire_share_type(), &info);
        if (!share && !share_add(table, object, &info, &error))
            snapshot_fail(snapshot, error_text(&error));
    }
}
