/* The queue of compiles.
 *
 * A source is hashed on a thread, looked up in its user's cache, and on a miss compiled by a
 * sandboxed process of its own. Only a few run at a time, and the user who has the fewest running
 * goes first. A user's equal compiles share one process, which runs as long as any is wanted. */
#pragma once

#include "daemon/ipc/rpc.h"
#include "daemon/supervisor/core/users.h"

struct cache;

struct compile_queue {
    struct cache *cache;
    struct list compiles;
    long running;
};

/* `program` is NULL on an error. */
typedef void compile_answer(void *requester, uint32_t id, const wire_program *program,
                            const struct error *error);

struct compile_request {
    struct user *user;
    uint64_t client; /* 0 for a control connection */
    compile_answer *answer;
    void *requester;
    uint32_t id;
    int *file; /* for a source that is in one; the queue takes it */
};

void compile_queue_init(struct compile_queue *queue, struct cache *cache);
/* `answer` may run before this returns. */
void compile_queue_add(struct compile_queue *queue, const wire_source *source,
                       struct compile_request request);
/* Its compiles go on unanswered, for `to` to ask for again. */
void compile_queue_move(struct compile_queue *queue, const void *from, void *to);
/* Ends the compilers and removes their files at once, for a supervisor that is about to go. */
void compile_queue_kill(struct compile_queue *queue);
/* The requester has gone, and gets no answer. */
void compile_queue_cancel(struct compile_queue *queue, const void *requester);
/* Answers a client's compiles with STATUS_CANCELLED. */
void compile_queue_cancel_client(struct compile_queue *queue, const void *requester,
                                 uint64_t client);
