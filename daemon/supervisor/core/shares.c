#include "daemon/supervisor/core/shares.h"

#include "daemon/ipc/log.h"
#include "daemon/supervisor/core/supervisor.h"
#include "util/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void count_persistent(struct context *context, int change) {
    context->persistent_buffers += change;
    context_count_uses(context, change);
}

/* Returns whether the context has one more persistent buffer. */
static bool add(struct context *context, const struct published_params *params, int fd) {
    struct supervisor *supervisor = context->supervisor;
    const wire_share *info = &params->share;
    const struct context_key *owner = &context->key;
    size_t held = 0;
    bool is_known = false;
    list_for_each(other, &supervisor->shares, struct share, in_all) {
        held += other->context == context;
        is_known |= other->context == context && strcmp(other->name, info->name) == 0;
    }
    bool is_refused = owner->isolated || held >= SHARE_LIMIT || is_known;
    struct share *share = is_refused ? NULL : malloc(sizeof *share);
    /* These leave half the descriptors free. */
    if (!share || (fd >= 0 && !fd_leaves_room(fd, (unsigned)fd)))
        fd_close_aside(fd_take(&fd));
    /* Unlisted, a persistent buffer must still keep its context. */
    if (!share)
        return !is_refused && info->persistent;
    *share =
        (struct share){.context = context, .info = *info, .fd = fd, .storage = params->storage};
    share->storage.buffer.label = NULL;
    snprintf(share->name, SHARE_TEXT_SIZE, "%s", info->name);
    snprintf(share->label, SHARE_TEXT_SIZE, "%s", info->label);
    share->info.name = share->name;
    share->info.label = share->label;
    share->info.device = owner->device->info.id;
    share->info.context = owner->name;
    share->info.id = ++supervisor->last_share_id;
    share->info.uid = owner->shared ? info->uid : owner->uid;
    share->info.container = *owner->container.name ? owner->container.name : NULL;
    list_append(&supervisor->shares, &share->in_all);
    return info->persistent;
}

void shares_add(struct context *context, const struct published_params *params,
                struct fd_queue *received) {
    count_persistent(context,
                     add(context, params, params->has_storage ? fd_queue_take(received) : -1));
}

static int share_free(struct share *share) {
    struct supervisor *supervisor = share->context->supervisor;
    int change = -share->info.persistent;
    supervisor->hooks->on_share_removed(supervisor, share->info.id);
    fd_close_aside(share->fd);
    list_remove(&share->in_all);
    free(share);
    return change;
}

void shares_remove(struct context *context, const char *name) {
    list_for_each(share, &context->supervisor->shares, struct share, in_all) {
        if (share->context == context && strcmp(share->name, name) == 0) {
            count_persistent(context, share_free(share));
            return;
        }
    }
}

static int drop(struct share *share) {
    const struct context *context = share->context;
    if (share->info.persistent) {
        SCOPED_STRV(fields);
        context_list_fields(context, &fields);
        log_event(LOG_WARNING, &fields,
                  "warning: the persistent buffer '%s' of user %" PRIu64 " (%" PRIu64
                  " bytes, in context '%s' on %s) is dropped",
                  share->name, share->info.uid, share->info.size, context->key.name,
                  context->key.device->id);
    }
    return share_free(share);
}

void shares_drop_all(const struct context *context) {
    list_for_each(share, &context->supervisor->shares, struct share, in_all)
        if (share->context == context)
            drop(share);
}

static bool may_lend(const struct context_key *lender, const struct context_key *borrower) {
    return lender != borrower && !lender->isolated && lender->device == borrower->device &&
           context_key_same_tenant(lender, borrower) &&
           slurm_job_equal(&lender->slurm_job, &borrower->slurm_job);
}

struct context *shares_find_lender(const struct context *context, const char *name,
                                   bool *is_unsure) {
    struct context *lender = NULL;
    size_t count = 0;
    list_for_each(share, &context->supervisor->shares, struct share, in_all) {
        if (may_lend(&share->context->key, &context->key) && !share->info.event &&
            strcmp(share->name, name) == 0) {
            lender = share->context;
            count++;
        }
    }
    *is_unsure = false;
    list_for_each(other, &context->supervisor->contexts, struct context, in_all)
        *is_unsure |= other->succession && may_lend(&other->key, &context->key) &&
                      (count == 0 || other == lender);
    return count == 1 && !*is_unsure ? lender : NULL;
}

void shares_move(struct context *from, struct context *to) {
    list_for_each(share, &from->supervisor->shares, struct share, in_all) {
        if (share->context == from) {
            share->context = to;
            share->info.context = to->key.name;
        }
    }
    to->persistent_buffers += from->persistent_buffers;
    from->persistent_buffers = 0;
}

bool shares_keep_only_held(struct context *context) {
    context->persistent_buffers = 0;
    list_for_each(share, &context->supervisor->shares, struct share, in_all) {
        if (share->context == context && share->fd >= 0 && share->info.persistent)
            context->persistent_buffers++;
        else if (share->context == context)
            drop(share);
    }
    return context->persistent_buffers > 0;
}

void shares_send_persistent(struct context *context) {
    list_for_each(share, &context->supervisor->shares, struct share, in_all)
        if (share->context == context && share->fd >= 0)
            rpc_notify_with(&context->child.peer, method_inherit(),
                            &(struct inherit_params){share->info, share->storage}, share->fd);
}

void shares_catch_up(struct context *context) {
    list_for_each(share, &context->supervisor->shares, struct share, in_all)
        if (share->context == context && share->is_withdrawn)
            rpc_notify(&context->child.peer, method_withdraw(),
                       &(struct withdraw_params){share->name});
}

void shares_locate(const struct context *context, const char *name, struct bytes *text) {
    const struct context_key *asker = &context->key;
    list_for_each(share, &context->supervisor->shares, struct share, in_all) {
        const struct context_key *key = &share->context->key;
        if (key == asker || !context_key_same_tenant(key, asker) || strcmp(share->name, name) != 0)
            continue;
        bytes_printf(text, "%scontext '%s' on %s", bytes_size(text) ? " and in " : "", key->name,
                     share->info.device);
        if (!slurm_job_equal(&key->slurm_job, &asker->slurm_job))
            bytes_printf(text, " of %s%s", *key->slurm_job.id ? "job " : "no job",
                         key->slurm_job.id);
    }
}
