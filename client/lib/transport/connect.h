/* Finds the daemon's socket and says hello. */
#pragma once

#include "client/lib/transport/channel.h"

#include <sys/un.h>

struct endpoint {
    struct sockaddr_un address;
    bool is_users; /* trusted only if this user listens there */
};

/* Each takes an open channel. `named` may be NULL, for the sockets that gpud.h lists. They give the
 * channel a deadline if it has none, which the caller lifts once the connection is made. */
bool connect_find(struct channel *channel, const char *named, struct endpoint *endpoint,
                  struct error *error);
bool connect_endpoint(struct channel *channel, const struct endpoint *endpoint,
                      struct error *error);

/* `answer` may be NULL, and gets no texts. */
bool connect_hello(struct channel *channel, struct hello_params hello, wire_welcome *answer,
                   struct error *error);
