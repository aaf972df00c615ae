/* The names under which this context's clients have published buffers and events. */
#pragma once

#include "daemon/context/base/object.h"
#include "daemon/ipc/rpc.h"

#define SHARE_TEXT_LIMIT 255

struct share_table {
    struct rpc_peer *supervisor; /* is told of each change */
    struct list shares;
    size_t count;
};

struct share {
    struct list in_table;
    struct share_table *table;
    struct object *object;
    wire_share info;
    char name[SHARE_TEXT_LIMIT + 1], label[SHARE_TEXT_LIMIT + 1];
};

void share_table_init(struct share_table *table, struct rpc_peer *supervisor);
/* Announces all names to another supervisor, which also hears of later changes. */
void share_table_redirect(struct share_table *table, struct rpc_peer *supervisor);
/* Whether `share_add` would take it. */
bool share_check(const struct share_table *table, const struct object *object,
                 const wire_share *info, struct error *error);
/* Ignores the device, the context and the id in `info`. */
bool share_add(struct share_table *table, struct object *object, const wire_share *info,
               struct error *error);
struct share *share_find(const struct share_table *table, const char *name);
void share_remove(struct share *share);
void share_table_snapshot(struct snapshot *snapshot, struct share_table *table);
