#include "daemon/supervisor/shares.h"

#include "daemon/supervisor/control.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_SIZE 256

struct entry {
    struct list in_all;
    const struct context_key *owner;
    wire_share share;
    char name[TEXT_SIZE], label[TEXT_SIZE];
};

static struct list entries = LIST_INITIALIZER(entries);
static size_t entry_count;

int shares_add(const struct context_key *owner, const wire_share *share) {
    size_t owners = 0;
    list_for_each(other, &entries, struct entry, in_all)
        owners += other->owner == owner;
    if (owner->isolated || owners >= SHARE_LIMIT)
        return 0;
    struct entry *entry = malloc(sizeof *entry);
    /* Unlisted, a persistent buffer must still keep its context. */
    if (!entry)
        return share->persistent;
    *entry = (struct entry){.owner = owner, .share = *share};
    snprintf(entry->name, TEXT_SIZE, "%s", share->name);
    snprintf(entry->label, TEXT_SIZE, "%s", share->label);
    entry->share.name = entry->name;
    entry->share.label = entry->label;
    entry->share.device = owner->device->info.id;
    entry->share.context = owner->name;
    list_append(&entries, &entry->in_all);
    entry_count++;
    return share->persistent;
}

int shares_remove(const struct context_key *owner, const char *name) {
    int change = 0;
    list_for_each(entry, &entries, struct entry, in_all) {
        if (entry->owner == owner && (!name || strcmp(entry->name, name) == 0)) {
            change -= entry->share.persistent;
            list_remove(&entry->in_all);
            entry_count--;
            free(entry);
        }
    }
    return change;
}

CONTROL_HANDLER(shares) {
    (void)params;
    wire_share *shares = zone_allocate(request->zone, entry_count, sizeof *shares);
    if (!shares)
        return fail_no_memory(error);
    wire_share_list list = {{0, shares}};
    list_for_each(entry, &entries, struct entry, in_all)
        if (context_key_admits(entry->owner, request->asker))
            shares[list.shares.count++] = entry->share;
    request_reply(request, &list, NULL);
    return true;
}

void shares_locate(const struct context_key *asker, const char *name, struct bytes *text) {
    list_for_each(entry, &entries, struct entry, in_all)
        if (entry->owner->owner == asker->owner && entry->owner->shared == asker->shared &&
            strcmp(entry->name, name) == 0)
            bytes_printf(text, "%scontext '%s' on %s", bytes_size(text) ? " and in " : "",
                         entry->share.context, entry->share.device);
}
