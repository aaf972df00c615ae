#include "daemon/common/peer.h"

#include <sys/socket.h>

static bool handle_reply(struct peer *peer, const struct message *message, struct error *error) {
    list_for_each(call, &peer->calls, struct peer_call, in_peer) {
        if (call->id != message->id)
            continue;
        msgpack_zone *zone = peer->link.inbox.zone;
        void *result = zone_allocate(zone, 1, call->method->result()->size);
        if (!result)
            return fail_no_memory(error);
        SCOPED_ERROR(failure);
        bool ok = message_decode_result(message, call->method, result, zone, &failure);
        list_remove(&call->in_peer);
        call->on_reply(call, ok ? result : NULL, &failure);
        break;
    }
    return true;
}

static bool handle_frame(struct peer *peer, const msgpack_object *frame, struct error *error) {
    struct message message;
    if (!message_parse(frame, &message, error))
        return false;
    if (message.type == MESSAGE_RESPONSE)
        return handle_reply(peer, &message, error);
    if (message.type == MESSAGE_DOORBELL || !peer->handlers->on_call)
        return fail(error, STATUS_PROTOCOL_ERROR, "an unexpected message");

    const struct method *method;
    union internal_params params;
    if (!message_decode_call(&message, &internal, &method, &params, peer->link.inbox.zone, error))
        return false;
    peer->handlers->on_call(peer, message.id, method, &params);
    return true;
}

/* Returns whether anything came. */
static bool receive_once(struct peer *peer) {
    SCOPED_ERROR(error);
    struct inbox *inbox = &peer->link.inbox;
    size_t before = bytes_size(&inbox->bytes);
    bool ok = link_receive(&peer->link, 64 * KIB, &error);
    bool received = bytes_size(&inbox->bytes) > before;

    msgpack_object frame;
    enum frame_state state;
    while (ok && (state = inbox_next(inbox, &frame, &error)) != FRAME_INCOMPLETE)
        ok = state == FRAME_COMPLETE && handle_frame(peer, &frame, &error);
    if (!ok) {
        peer->ended = true;
        peer->lacked_memory |= error.status == STATUS_OUT_OF_MEMORY;
        uv_poll_stop(&peer->link.poll);
        peer->handlers->on_end(peer, &error);
    }
    return ok && received;
}

/* A peer that has gone shows as the end of its input, after its last words. */
static void flush(struct peer *peer) {
    SCOPED_ERROR(error);
    if (!peer->ended)
        link_flush(&peer->link, &error);
}

static void on_ready(struct link *link) {
    struct peer *peer = CONTAINER_OF(link, struct peer, link);
    flush(peer);
    receive_once(peer);
}

bool peer_open(struct peer *peer, uv_loop_t *loop, int fd, const struct peer_handlers *handlers,
               struct error *error) {
    *peer = (struct peer){.handlers = handlers};
    list_init(&peer->calls);
    return link_open(&peer->link, loop, fd, on_ready, error);
}

void peer_drain(struct peer *peer) {
    while (!peer->ended && receive_once(peer)) {
    }
}

/* Neither side can go on when a message is missing, so failing to queue one ends the link. */
static void send_queued(struct peer *peer, bool queued) {
    if (peer->ended) {
        bytes_clear(&peer->link.output);
    } else if (queued) {
        flush(peer);
    } else {
        peer->lacked_memory = true;
        shutdown(peer->link.fd, SHUT_RDWR);
    }
}

bool peer_request(struct peer *peer, struct peer_call *call, const struct method *method,
                  const void *params, int fd, struct error *error) {
    if (fd >= 0 && !link_attach(&peer->link, fd, error))
        return false;
    call->id = ++peer->last_id;
    call->method = method;
    bool queued = message_write_request(&peer->link.output, call->id, method, params);
    if (queued)
        list_append(&peer->calls, &call->in_peer);
    send_queued(peer, queued);
    return queued || fail_no_memory(error);
}

void peer_notify(struct peer *peer, const struct method *method, const void *params) {
    send_queued(peer, message_write_notification(&peer->link.output, method, params));
}

void peer_notify_with(struct peer *peer, const struct method *method, const void *params, int fd) {
    SCOPED_ERROR(error);
    send_queued(peer, link_attach(&peer->link, fd, &error) &&
                          message_write_notification(&peer->link.output, method, params));
}

void peer_reply(struct peer *peer, uint32_t id, const struct method *method, const void *result,
                const struct error *error) {
    struct bytes *output = &peer->link.output;
    send_queued(peer, result ? message_write_result(output, id, method, result)
                             : message_write_error(output, id, error));
}
