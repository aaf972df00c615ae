/* One client's connection: its channel, its unanswered calls, and the session that they act on. The
 * session's reference count keeps the whole of it alive. */
#pragma once

#include "daemon/context/rpc/channel.h"
#include "daemon/context/rpc/server.h"
#include "daemon/context/session/session.h"

struct connection {
    struct session session;
    struct server *server;
    struct channel channel;
    struct fences *fences; /* NULL until the client maps its fence page */
    bool greeted;
    bool allows_recovery;
    bool said_goodbye; /* so its queued work outlives the connection */

    struct list waits;
    size_t waits_size;
    unsigned slow_calls;             /* those that wait for the worker or a compiler */
    struct list repeatable, repeats; /* see call.h */
    unsigned repeat_count;

    struct charge queued; /* all that the daemon holds of its requests and replies */
    bool congested;       /* see backpressure.h */
    uint64_t last_active; /* 0 for "just now" */
    struct list in_server, in_polled;

    wire_client_settings settings; /* the latest; its name is the session's */
    uint64_t recorded_id;          /* the id in `record` */
    struct bytes record;           /* the supervisor's, for a later one */
};

/* Takes `fd`. */
struct connection *connection_open(struct server *server, int fd, const struct adopt_params *params,
                                   struct error *error);
/* For the server, once the channel is broken. */
void connection_close(struct connection *connection);
/* Has it closed, and tells the client why. */
void connection_fail(struct connection *connection, enum status status, const char *reason);

/* It has output to send, or may be able to go on. */
void connection_start_polling(struct connection *connection);
/* Call after adding a message to its output, or failing to. */
void connection_note_output(struct connection *connection, bool written);
/* Sends what the client's kernels have printed. */
void connection_send_output(struct connection *connection);
/* Fails all its work and tells its client, or closes it if that cannot recover. */
void connection_interrupt(struct connection *connection, const char *reason);
void connection_evict(struct connection *connection, const struct evict_client_params *params);
void connection_update_settings(struct connection *connection,
                                const wire_client_settings *settings);
/* A failed assert's text is the one clue to a fault. This waits for its client, until `deadline`.
 */
#define LAST_OUTPUT_TIME (100 * MILLISECOND)
void connection_send_last_output(struct connection *connection, uint64_t deadline);
