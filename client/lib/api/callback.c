#include "client/lib/api/connection.h"

#include <stdlib.h>

struct callback {
    struct call call;
    struct list in_callbacks;
    gpud_connection *connection;
    gpud_callback function;
    void *user_data;
    gpud_stream stream; /* if that is what it waits for */
    struct error outcome;
};

void callbacks_init(struct callbacks *callbacks) {
    list_init(&callbacks->waiting);
    list_init(&callbacks->due);
}

static void callback_free(struct callback *callback) {
    error_clear(&callback->outcome);
    free(callback);
}

void callbacks_clear(struct callbacks *callbacks) {
    list_splice(&callbacks->due, &callbacks->waiting);
    struct callback *callback;
    while ((callback = list_pop(&callbacks->due, struct callback, in_callbacks)))
        callback_free(callback);
}

static void make_due(struct call *call, const struct error *failure) {
    struct callback *callback = CONTAINER_OF(call, struct callback, call);
    gpud_connection *connection = callback->connection;
    if (failure)
        error_copy(&callback->outcome, failure);
    list_remove(&callback->in_callbacks);
    list_append(&connection->callbacks.due, &callback->in_callbacks);
    connection->callbacks.due_count++;
    poller_set_signal(&connection->transport.channel.poller, true);
}

static bool callback_start(gpud_connection *connection, struct call wait, gpud_stream stream,
                           gpud_callback function, void *user_data, struct error *error) {
    if (!connection_check(connection, error))
        return false;
    if (!function)
        return api_require(NULL, "callback", error);
    struct callback *callback = malloc(sizeof *callback);
    if (!callback)
        return fail_no_memory(error);
    wait.on_end = make_due;
    wait.in_background = true;
    *callback = (struct callback){wait, .connection = connection, function, user_data, stream};

    connection_lock(connection);
    list_append(&connection->callbacks.waiting, &callback->in_callbacks);
    connection_unlock(connection);
    /* A hold is queued work, and waits for room as that does. */
    struct channel *channel = &connection->transport.channel;
    if (wait.method == method_stream_hold() ? channel_start(channel, &callback->call, error)
                                            : channel_post(channel, &callback->call, error))
        return true;
    connection_lock(connection);
    list_remove(&callback->in_callbacks);
    connection_unlock(connection);
    callback_free(callback);
    return false;
}

gpud_status gpud_stream_notify(gpud_connection *connection, gpud_stream stream,
                               gpud_callback callback, void *user_data) {
    SCOPED_ERROR(error);
    struct stream_wait_params params = {stream};
    struct call wait = {method_stream_wait(), &params};
    return api_status(callback_start(connection, wait, stream, callback, user_data, &error),
                      &error);
}

gpud_status gpud_event_notify(gpud_connection *connection, gpud_event event, uint64_t value,
                              gpud_callback callback, void *user_data) {
    SCOPED_ERROR(error);
    struct event_wait_params params = {event, value};
    struct call wait = {method_event_wait(), &params};
    return api_status(callback_start(connection, wait, 0, callback, user_data, &error), &error);
}

gpud_status gpud_stream_hold(gpud_connection *connection, gpud_stream stream, gpud_ref word,
                             uint64_t value, gpud_callback callback, void *user_data) {
    SCOPED_ERROR(error);
    if (!connection_check(connection, &error))
        return api_status(false, &error);
    struct stream_hold_params params = {stream, connection_resolve(connection, word), value};
    struct call hold = {method_stream_hold(), &params};
    return api_status(callback_start(connection, hold, stream, callback, user_data, &error),
                      &error);
}

gpud_status gpud_poll_fd(gpud_connection *connection, int *fd) {
    SCOPED_ERROR(error);
    if (!connection_check_owner(connection, &error) || !api_require(fd, "fd", &error))
        return api_status(false, &error);
    struct channel *channel = &connection->transport.channel;
    connection_lock(connection);
    bool ok =
        poller_is_open(&channel->poller) || poller_open(&channel->poller, channel->socket, &error);
    if (ok) {
        poller_set_signal(&channel->poller, connection->callbacks.due_count > 0);
        *fd = channel->poller.epoll;
    }
    connection_unlock(connection);
    /* Asks for a doorbell for what is already under way. */
    channel_pump(channel);
    return api_status(ok, &error);
}

/* Takes one at a time, so that a callback may itself dispatch. */
static void run_next(gpud_connection *connection) {
    struct callbacks *callbacks = &connection->callbacks;
    connection_lock(connection);
    struct callback *callback = list_pop(&callbacks->due, struct callback, in_callbacks);
    if (callback)
        poller_set_signal(&connection->transport.channel.poller, --callbacks->due_count > 0);
    connection_unlock(connection);
    if (!callback)
        return;
    if (callback->outcome.status == STATUS_OK && callback->call.method == method_stream_wait())
        late_waits_check_now(&connection->transport.late_waits, callback->stream,
                             &callback->outcome);
    gpud_status status = api_status(callback->outcome.status == STATUS_OK, &callback->outcome);
    callback->function(status, callback->user_data);
    callback_free(callback);
}

gpud_status gpud_dispatch(gpud_connection *connection) {
    SCOPED_ERROR(error);
    if (!connection_check_owner(connection, &error))
        return api_status(false, &error);
    struct channel *channel = &connection->transport.channel;
    channel_pump(channel);

    connection_lock(connection);
    /* Those that fall due meanwhile wait for the next call, or a chain would starve the loop. */
    size_t due_count = connection->callbacks.due_count;
    bool alive = channel_check(channel, &error);
    if (!alive)
        poller_forget(&channel->poller, channel->socket);
    connection_unlock(connection);
    alive = alive && channel_check_interruption(channel, &error);
    while (due_count-- > 0 && !channel->forked)
        run_next(connection);
    return api_status(alive, &error);
}
