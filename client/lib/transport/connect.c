#include "client/lib/transport/connect.h"

#include "proto/address.h"
#include "util/clock.h"
#include "util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

/* Longer than the two minutes that the daemon gives a device to open, so that a slow start passes
 * and a failed one is reported with its own reason. */
#define CONNECT_SECONDS 150
#define MOST_SECONDS 1000000000

static bool set_deadline(struct channel *channel, struct error *error) {
    const char *text = secure_getenv("GPUD_CONNECT_TIMEOUT");
    char *end = NULL;
    unsigned long seconds = text_is_set(text) ? strtoul(text, &end, 10) : CONNECT_SECONDS;
    if ((end && *end) || seconds == 0 || seconds > MOST_SECONDS)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "GPUD_CONNECT_TIMEOUT is '%s'; give it a whole number of seconds from 1 to %d, "
                    "or unset it",
                    text, MOST_SECONDS);
    channel->deadline = clock_now() + seconds * SECOND;
    return true;
}

static bool check_listener(int socket, const char *path, struct error *error) {
    struct ucred listener;
    socklen_t size = sizeof listener;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &listener, &size) < 0)
        return fail_errno(error, "cannot tell who listens on %s", path);
    return listener.uid == geteuid() ||
           fail(error, STATUS_DENIED, "user %u listens on %s, which should be yours; remove it",
                listener.uid, path);
}

/* A full backlog blocks `connect`, for as long as the socket's send timeout. */
static bool limit_connect_time(const struct channel *channel) {
    uint64_t now = clock_now();
    if (now >= channel->deadline) {
        errno = ETIMEDOUT;
        return false;
    }
    uint64_t left = channel->deadline - now + MICROSECOND;
    struct timeval limit = {(time_t)(left / SECOND), (suseconds_t)(left % SECOND / MICROSECOND)};
    return setsockopt(channel->socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0;
}

bool connect_endpoint(struct channel *channel, const struct endpoint *endpoint,
                      struct error *error) {
    const char *path = endpoint->address.sun_path;
    if (endpoint->is_users && !address_check_private(path, false, error))
        return false;
    if (!channel->deadline && !set_deadline(channel, error))
        return false;
    const struct sockaddr *address = (const struct sockaddr *)&endpoint->address;
    do {
        if (limit_connect_time(channel) &&
            connect(channel->socket, address, sizeof endpoint->address) == 0)
            return !endpoint->is_users || check_listener(channel->socket, path, error);
    } while (errno == EINTR);

    if (errno == EAGAIN || errno == ETIMEDOUT)
        return fail(error, STATUS_TIMED_OUT, SILENT_DAEMON);
    bool denied = errno == EACCES || errno == EPERM;
    error_set_errno(error, denied ? "this user may not connect to %s" : "no daemon answers on %s",
                    path);
    error->status = denied ? STATUS_DENIED : STATUS_NO_DAEMON;
    return false;
}

static bool connect_path(struct channel *channel, const char *path, bool is_users,
                         struct endpoint *endpoint, struct error *error) {
    endpoint->is_users = is_users;
    return address_from_path(&endpoint->address, path, error) &&
           connect_endpoint(channel, endpoint, error);
}

bool connect_find(struct channel *channel, const char *named, struct endpoint *endpoint,
                  struct error *error) {
    if (!text_is_set(named))
        named = secure_getenv("GPUD_SOCKET");
    if (text_is_set(named))
        return connect_path(channel, named, false, endpoint, error);

    SCOPED_ERROR(system_error);
    if (connect_path(channel, SYSTEM_SOCKET, false, endpoint, &system_error))
        return true;
    if (system_error.status == STATUS_TIMED_OUT || system_error.status == STATUS_INVALID_ARGUMENT) {
        error_copy(error, &system_error);
        return false;
    }
    SCOPED_TEXT users = address_user_socket();
    if (!users)
        return fail_no_memory(error);
    if (connect_path(channel, users, true, endpoint, error))
        return true;
    if (error->status != STATUS_NO_DAEMON)
        return false;
    if (system_error.status != STATUS_NO_DAEMON) {
        error_copy(error, &system_error);
        return false;
    }
    return fail(error, STATUS_NO_DAEMON,
                "no daemon answers on " SYSTEM_SOCKET " or %s; start gpud, or set GPUD_SOCKET",
                users);
}

bool connect_hello(struct channel *channel, struct hello_params hello, wire_welcome *answer,
                   struct error *error) {
    hello.version = PROTOCOL_VERSION;
    wire_welcome welcome = {0};
    if (!channel_call(channel, (struct call){method_hello(), &hello, .result = &welcome}, error))
        return false;
    if (welcome.version != PROTOCOL_VERSION)
        return fail(error, STATUS_UNSUPPORTED,
                    "the daemon does not speak version %d of the protocol", PROTOCOL_VERSION);
    if (answer)
        *answer = welcome;
    struct set_pid_params self = {(uint64_t)getpid()};
    return !welcome.needs_pid ||
           channel_call(channel, (struct call){method_set_pid(), &self}, error);
}
