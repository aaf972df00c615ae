#include "daemon/context/rpc/server.h"

#include "daemon/context/rpc/backpressure.h"
#include "daemon/context/rpc/dispatch.h"
#include "util/spin.h"

#include <stdio.h>

/* Longer than the round trip of a short kernel, so that a busy client never rings the doorbell. */
#define POLL_TIME (200 * MICROSECOND)
/* With this many polled, the loop is too busy to leave its core to a client. */
#define SATURATING_CONNECTIONS 6
#define MESSAGES_PER_ROUND 64
/* Time for a client to fetch the results of its last work. */
#define IDLE_TIME SECOND
#define IDLE_CHECK_MILLISECONDS 20
/* How long the work that a client has left behind may wait for an event, if it has no grace. */
#define STALL_TIME (30 * SECOND)
#define STALL_CHECK_MILLISECONDS 250

void server_init(struct server *server, struct context *context) {
    *server = (struct server){.context = context};
    list_init(&server->connections);
    list_init(&server->polled);
    uv_timer_init(context->config.loop, &server->idle_timer);
    uv_timer_init(context->config.loop, &server->stall_timer);
    uv_timer_init(context->config.loop, &server->suspects_timer);
}

/* The watchdog sees only work that is in the driver, and an event may never be recorded. */
static void cancel_stalled_work(uv_timer_t *timer) {
    const struct server *server = CONTAINER_OF(timer, struct server, stall_timer);
    uint64_t now = clock_now();
    bool any_left = false;
    list_for_each(connection, &server->connections, struct connection, in_server) {
        struct sched_client *sched = &connection->session.sched;
        if (!connection->session.closed || sched->cancelled)
            continue;
        any_left = true;
        uint64_t limit = sched->deadlines.grace ? sched->deadlines.grace : STALL_TIME;
        if (connection->last_active == 0 || !sched_client_is_blocked(sched))
            connection->last_active = now;
        else if (now - connection->last_active > limit)
            sched_client_cancel(sched);
    }
    if (!any_left)
        uv_timer_stop(timer);
}

static void close_connection(struct server *server, struct connection *connection) {
    if (connection->said_goodbye && connection->session.sched.work.count > 0 &&
        !uv_is_active((uv_handle_t *)&server->stall_timer))
        uv_timer_start(&server->stall_timer, cancel_stalled_work, STALL_CHECK_MILLISECONDS,
                       STALL_CHECK_MILLISECONDS);
    connection->last_active = 0;
    connection_close(connection);
}

static bool serve(struct connection *connection) {
    struct channel *channel = &connection->channel;
    bool worked = false, received = false;
    for (int count = 0; count < MESSAGES_PER_ROUND && !channel_is_broken(channel) &&
                        !backpressure_update(connection);) {
        msgpack_object frame;
        struct frame_reader *reader = channel_reader(channel);
        enum frame_state state = frame_reader_next(reader, &frame, &channel->error);
        if (state == FRAME_COMPLETE) {
            dispatch(connection, &frame, reader->zone,
                     (wire_bytes){reader->frame, reader->frame_size}, -1);
            count++;
        } else if (received || !(received = channel_receive(channel))) {
            break;
        }
        worked = true;
    }
    return worked;
}

static bool needs_our_core(const struct channel *channel, bool is_saturated) {
    return channel->shared && ring_core_sharing(&channel->ring, is_saturated) != CORE_NOT_SHARED &&
           !is_saturated;
}

bool server_serve(struct server *server, uint64_t now) {
    bool is_saturated = server->polled_last_round >= SATURATING_CONNECTIONS, worked = false;
    server->polled_last_round = 0;
    list_for_each(connection, &server->polled, struct connection, in_polled) {
        struct channel *channel = &connection->channel;
        const struct connection *next =
            list_next(&server->polled, connection, struct connection, in_polled);
        if (next && next->channel.shared)
            ring_prefetch(&next->channel.ring);
        bool served = serve(connection);
        worked |= served;
        if (served || connection->last_active == 0)
            connection->last_active = now;
        bool yields = needs_our_core(channel, is_saturated);
        bool may_sleep = yields ? !served : now - connection->last_active > POLL_TIME;
        if (may_sleep && channel_flush(channel))
            worked = true;
        if (channel_is_broken(channel)) {
            close_connection(server, connection);
            worked = true;
        } else if (may_sleep && channel_sleep(channel, !connection->congested)) {
            list_remove(&connection->in_polled);
        } else {
            server->polled_last_round += !yields;
        }
    }
    return worked;
}

void server_close_broken(struct server *server) {
    list_for_each(connection, &server->connections, struct connection, in_server)
        if (!connection->session.closed && channel_is_broken(&connection->channel))
            close_connection(server, connection);
}

bool server_flush(struct server *server) {
    bool worked = false;
    list_for_each(connection, &server->polled, struct connection, in_polled) {
        if (channel_flush(&connection->channel)) {
            connection->last_active = 0;
            worked = true;
        }
    }
    return worked;
}

static void close_idle_connections(uv_timer_t *timer) {
    const struct server *server = CONTAINER_OF(timer, struct server, idle_timer);
    uint64_t now = clock_now();
    list_for_each(connection, &server->connections, struct connection, in_server) {
        if (connection->session.closed || connection->last_active == 0)
            continue;
        if (connection->session.sched.work.count || connection->slow_calls ||
            channel_backlog(&connection->channel))
            connection->last_active = now;
        else if (now - connection->last_active > IDLE_TIME)
            connection_fail(connection, STATUS_UNAVAILABLE, server->closing_reason);
    }
}

void server_close_when_idle(struct server *server, const char *reason) {
    snprintf(server->closing_reason, sizeof server->closing_reason, "%s", reason);
    /* Work may have ended just now, for a client that has been silent all the while. */
    list_for_each(connection, &server->connections, struct connection, in_server)
        connection_start_polling(connection);
    uv_timer_start(&server->idle_timer, close_idle_connections, IDLE_CHECK_MILLISECONDS,
                   IDLE_CHECK_MILLISECONDS);
}

void server_send_last_output(struct server *server) {
    uint64_t deadline = clock_now() + LAST_OUTPUT_TIME;
    list_for_each(connection, &server->connections, struct connection, in_server)
        if (!connection->session.closed)
            connection_send_last_output(connection, deadline);
}

void server_send_closing(struct server *server, enum status status, const char *reason) {
    list_for_each(connection, &server->connections, struct connection, in_server) {
        if (connection->session.closed)
            continue;
        error_set(&connection->channel.error, status, "%s", reason);
        channel_send_closing(&connection->channel);
    }
}
