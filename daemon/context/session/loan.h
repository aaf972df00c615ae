/* A buffer that one context has lent to another.
 *
 * The two hold the ends of a socket pair, the lease. The borrower makes it, and the supervisor
 * passes one end on. The lender answers through it with the memory's descriptor, and keeps the
 * buffer until the borrower's end closes. If the lender's end closes first, the borrower pays for
 * the memory from then on. So a loan lasts through either's replacement, and the supervisor keeps
 * no record of it. */
#pragma once

#include "daemon/context/session/buffer.h"

/* Answers a borrower. Takes `lease`. */
void loan_lend(struct context *context, const char *name, int lease);

/* Maps memory that another process has made. The caller sets the first group. */
struct import {
    /* May be called before `import_start` returns. The buffer is NULL on an error. */
    void (*done)(struct import *import, struct buffer *buffer, const struct error *error);
    struct pool *pool;
    wire_storage storage;

    struct buffer *buffer;
    int fd;
    struct heap_request heap;
    struct work work;
};

/* Takes `fd`. The buffer is charged to nobody yet. */
void import_start(struct import *import, struct context *context, int fd);
/* Charges such a buffer to the account that `buffer->charge` names. */
void import_charge(struct buffer *buffer);

enum loan_answer {
    LOAN_PENDING,
    LOAN_GRANTED,
    LOAN_REFUSED,    /* `error` says why */
    LOAN_UNANSWERED, /* the lender has gone, and its successor may answer */
};

/* Reads the lender's answer, without waiting. The label is in `zone`. */
enum loan_answer loan_read_answer(int lease, wire_storage *storage, int *fd, msgpack_zone *zone,
                                  struct error *error);
/* Makes an imported buffer a borrowed one. Takes `lease`. */
bool loan_begin(struct buffer *buffer, int lease, const char *label, struct error *error);
const char *loan_label(const struct loan *loan);
/* Takes NULL. */
void loan_end(struct loan *loan);

void loan_snapshot_borrowed(struct snapshot *snapshot, struct buffer *buffer);
void loans_snapshot_lent(struct snapshot *snapshot, struct context *context);
