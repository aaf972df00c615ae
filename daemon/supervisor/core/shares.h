/* What contexts have published, so that it can be listed and found without asking them. */
#pragma once

#include "daemon/supervisor/core/context_process.h"

#define SHARE_TEXT_SIZE 256

struct share {
    struct list in_all;
    struct context *context;
    wire_share info;
    char name[SHARE_TEXT_SIZE], label[SHARE_TEXT_SIZE];
    bool is_withdrawn; /* its context has been told to remove it */
    /* A persistent buffer's memory, for the case that its context dies. */
    int fd; /* -1 for none */
    wire_storage storage;
};

/* It ignores a name that a predecessor has announced. `received` has the message's descriptor. */
void shares_add(struct context *context, const struct published_params *params,
                struct fd_queue *received);
void shares_remove(struct context *context, const char *name);

/* The context has ended. The log names each persistent buffer that goes with it. */
void shares_drop_all(const struct context *context);
/* Appends the other contexts of the same tenant that hold `name`. */
void shares_locate(const struct context *context, const char *name, struct bytes *text);
/* The one other context that can lend a buffer of that name, or NULL. Sets `is_unsure` if a context
 * that might is being replaced. */
struct context *shares_find_lender(const struct context *context, const char *name,
                                   bool *is_unsure);

/* For a successor; see succession.h. */
void shares_move(struct context *from, struct context *to);
/* Drops all but those whose memory is held here, and returns whether any is left. */
bool shares_keep_only_held(struct context *context);
void shares_send_persistent(struct context *context);
/* The context has restored them: tells it what its predecessor may have missed. */
void shares_catch_up(struct context *context);
