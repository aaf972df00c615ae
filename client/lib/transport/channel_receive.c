#include "client/lib/transport/channel.h"

#include "client/lib/transport/tree.h"
#include "proto/message.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

static int compare_calls(const void *left, const void *right) {
    const struct call *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

bool channel_add_call(struct channel *channel, struct call *call, struct error *error) {
    if (!tsearch(call, &channel->calls_by_id, compare_calls))
        return fail_no_memory(error);
    list_append(&channel->calls, &call->in_channel);
    channel->background_calls += call->in_background;
    return true;
}

static void end_call(struct channel *channel, struct call *call, const struct error *failure) {
    tdelete(call, &channel->calls_by_id, compare_calls);
    list_remove(&call->in_channel);
    channel->background_calls -= call->in_background;
    call->on_end(call, failure);
}

void channel_fail(struct channel *channel, const struct error *reason) {
    if (channel->failed)
        return;
    error_copy(&channel->failure, reason);
    channel->failed = true;
    /* This wakes the leader, who wakes the rest. */
    shutdown(channel->socket, SHUT_RDWR);
    list_for_each(call, &channel->calls, struct call, in_channel)
        end_call(channel, call, reason);
}

static bool claim_descriptor(struct channel *channel, struct call *call, struct error *error) {
    return !call->descriptor || (*call->descriptor = fd_queue_take(&channel->descriptors)) >= 0 ||
           fail(error, STATUS_PROTOCOL_ERROR, "the reply to %s lacks its descriptor",
                call->method->params.name);
}

static bool handle_reply(struct channel *channel, const struct message *reply, msgpack_zone *zone,
                         struct error *error) {
    struct call *call =
        tree_find(&channel->calls_by_id, &(struct call){.id = reply->id}, compare_calls);
    if (!call)
        return fail(error, STATUS_PROTOCOL_ERROR,
                    "the daemon answered request %u, which is not open", reply->id);
    SCOPED_ERROR(failure);
    bool ok = message_decode_result(reply, call->method, call->result,
                                    call->zone ? call->zone : zone, &failure) &&
              claim_descriptor(channel, call, &failure) &&
              (!call->on_result || call->on_result(call, &failure));
    end_call(channel, call, ok ? NULL : &failure);
    return true;
}

static bool handle_output(struct channel *channel, const struct message *message,
                          msgpack_zone *zone, struct error *error) {
    struct output_params output;
    if (!decode_params(message->body, method_output(), &output, zone, error))
        return false;
    printf_buffer_add(&channel->printf_buffer, output.text.data, output.text.size);
    return true;
}

static bool handle_closing(const struct message *message, msgpack_zone *zone, struct error *error) {
    struct closing_params closing;
    if (!decode_params(message->body, method_closing(), &closing, zone, error))
        return fail(error, STATUS_DISCONNECTED, "the daemon closed the connection");
    bool is_error = closing.status != STATUS_OK && closing.status <= INT_MAX;
    return fail(error, is_error ? (enum status)closing.status : STATUS_DISCONNECTED, "%s",
                closing.reason);
}

static bool handle_interrupted(struct channel *channel, const struct message *message,
                               msgpack_zone *zone, struct error *error) {
    struct interrupted_params interrupted;
    if (!decode_params(message->body, method_interrupted(), &interrupted, zone, error))
        return false;
    error_set(&channel->interruption, STATUS_CONTEXT_LOST, "%s", interrupted.reason);
    channel->is_interrupted = true;
    return true;
}

/* A later daemon may send notifications that this release does not know. */
static bool handle_notification(struct channel *channel, const struct message *message,
                                msgpack_zone *zone, struct error *error) {
    const struct method *method = schema_find(&protocol, message->method.ptr, message->method.size);
    if (method == method_output())
        return handle_output(channel, message, zone, error);
    if (method == method_interrupted())
        return handle_interrupted(channel, message, zone, error);
    return method != method_closing() || handle_closing(message, zone, error);
}

static bool handle_frame(struct channel *channel, const msgpack_object *frame, msgpack_zone *zone,
                         struct error *error) {
    struct message message;
    if (!message_parse(frame, &message, error))
        return false;
    if (message.type == MESSAGE_RESPONSE)
        return handle_reply(channel, &message, zone, error);
    return message.type != MESSAGE_NOTIFICATION ||
           handle_notification(channel, &message, zone, error);
}

static bool handle_frames(struct channel *channel, struct frame_reader *reader,
                          struct error *error) {
    msgpack_object frame;
    enum frame_state state;
    while ((state = frame_reader_next(reader, &frame, error)) == FRAME_COMPLETE)
        if (!handle_frame(channel, &frame, reader->zone, error))
            return false;
    return state == FRAME_INCOMPLETE;
}

void channel_receive_ring(struct channel *channel) {
    if (!channel->rings || channel->failed || !ring_has_input(&channel->ring))
        return;
    SCOPED_ERROR(error);
    bool ok = ring_read(&channel->ring, &channel->from_ring.bytes, &error);
    ring_wake_peer(&channel->ring, channel->socket);
    if (!ok || !handle_frames(channel, &channel->from_ring, &error))
        channel_fail(channel, &error);
}

static bool read_socket(struct channel *channel, bool *ended, struct error *error) {
    struct bytes *input = &channel->from_socket.bytes;
    size_t limit = channel->rings ? KIB : 256 * KIB;
    char *room = bytes_reserve(input, limit);
    if (!room)
        return fail_no_memory(error);
    ssize_t size = socket_receive(channel->socket, room, limit, &channel->descriptors);
    *ended = size == 0 || (size < 0 && errno == ECONNRESET);
    if (size > 0)
        bytes_commit(input, (size_t)size);
    if (size >= 0 || *ended || errno == EAGAIN || errno == EINTR)
        return true;
    if (errno == EBADMSG)
        return fail(error, STATUS_SYSTEM_ERROR,
                    "a descriptor from the daemon was lost; raise this process's limit of open "
                    "files and connect again");
    return fail_errno(error, "cannot receive from the daemon");
}

bool channel_receive_socket(struct channel *channel) {
    if (channel->failed)
        return true;
    SCOPED_ERROR(error);
    bool ended = false;
    bool ok = read_socket(channel, &ended, &error);
    /* Replies that were sent before a `closing` notification still count. */
    channel_receive_ring(channel);
    if (!ok || !handle_frames(channel, &channel->from_socket, &error))
        channel_fail(channel, &error);
    return !ended || channel->failed;
}
