/* The lowest layer of libgpud: all that it takes to talk to one context process. A transport is a
 * channel that has been connected and introduced with `hello`, and the means to wait on it: the
 * fence page for plain waits, and requests for those with a timeout. It knows nothing of gpud.h. */
#pragma once

#include "client/lib/transport/channel.h"
#include "client/lib/transport/connect.h"
#include "client/lib/transport/fence.h"
#include "client/lib/transport/timed_wait.h"

struct transport {
    struct channel channel;
    struct endpoint endpoint;
    wire_welcome welcome; /* without its texts */
    struct fences fences;
    struct late_waits late_waits;
    /* Replies that carry data into the caller's memory may be under way while this is not 0. */
    _Atomic size_t pending_downloads;
};

/* Where and how to connect. */
struct route {
    const struct endpoint *endpoint; /* if NULL, `socket` is looked for */
    const char *socket;
    struct hello_params hello;
    bool uses_ring, can_recover;
};

/* Takes a zeroed transport. Close it even if this fails. */
bool transport_open(struct transport *transport, const struct route *route, struct error *error);
void transport_close(struct transport *transport);
/* Asks the daemon to finish the queued work even after the close, and waits for its answer. */
void transport_say_goodbye(struct transport *transport);

/* Returns when the daemon has closed its end, and so has let go of the connection's objects. */
void transport_hang_up(struct transport *transport);
/* Ends an interruption. The report is in `zone`. */
bool transport_recover(struct transport *transport, wire_interruption *report, msgpack_zone *zone,
                       struct error *error);

/* Waits for a stream's earlier work and downloads, and returns and clears its error. */
bool transport_wait_stream(struct transport *transport, uint64_t stream, struct error *error);
