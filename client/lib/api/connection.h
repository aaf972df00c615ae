/* The top layer of libgpud implements gpud.h, and a connection holds all its state.
 *
 * A public function checks the caller's pointers and options, turns them into the parameters of a
 * method, and sends that through the transport. The daemon owns the objects and checks the ids, so
 * the library remembers only what it needs without a round trip: the host buffers that it has
 * mapped, what is in each module, and the callbacks that are yet to run. */
#pragma once

#include "client/lib/api/api.h"
#include "client/lib/api/callback.h"
#include "client/lib/api/module.h"
#include "client/lib/copy/copy.h"
#include "client/lib/copy/mapping.h"
#include "client/lib/transport/transport.h"

struct gpud_connection {
    struct transport transport;
    struct copier copier;
    struct hello_params hello; /* for gpud_reconnect(); its texts are in `zone` */
    msgpack_zone *zone;
    _Atomic bool has_shared; /* it has published or opened something, so others can see its work */

    pthread_mutex_t import_lock; /* the daemon takes one descriptor at a time */

    /* Under the channel's state lock. */
    struct mappings mappings;
    struct modules modules;
    struct callbacks callbacks;
};

/* Whether a caller's connection is there, is this process's, and takes work. */
static inline bool connection_check(gpud_connection *connection, struct error *error) {
    return api_require(connection, "connection", error) &&
           channel_check(&connection->transport.channel, error) &&
           channel_check_interruption(&connection->transport.channel, error);
}

/* For the calls that also serve a connection that has failed. */
static inline bool connection_check_owner(const gpud_connection *connection, struct error *error) {
    return api_require(connection, "connection", error) &&
           channel_check_owner(&connection->transport.channel, error);
}

static inline void connection_lock(gpud_connection *connection) {
    channel_lock(&connection->transport.channel);
}

static inline void connection_unlock(gpud_connection *connection) {
    channel_unlock(&connection->transport.channel);
}

/* A place that a caller names; an address in a mapped host buffer becomes (buffer, offset). */
wire_ref connection_resolve(gpud_connection *connection, gpud_ref place);

bool connection_call(gpud_connection *connection, struct call call, struct error *error);
/* For a method whose first parameter is a new id, which goes to `*created` on success. */
bool connection_create(gpud_connection *connection, struct call call, uint64_t *created,
                       struct error *error);

/* The whole of a public function that only passes its parameters on. `result` may be NULL. */
gpud_status connection_request(gpud_connection *connection, const struct method *method,
                               const void *params, void *result);
gpud_status connection_notify(gpud_connection *connection, const struct method *method,
                              const void *params);
