#include "proto/message.h"

#include "proto/trace.h"

#include <limits.h>

static bool is_uint(const msgpack_object *object, uint64_t limit) {
    return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && object->via.u64 <= limit;
}

static bool parse_call(const msgpack_object *items, struct message *message, struct error *error) {
    if (items[0].type != MSGPACK_OBJECT_STR || items[1].type != MSGPACK_OBJECT_ARRAY)
        return fail(error, STATUS_PROTOCOL_ERROR,
                    "a call must name its method by a string and hold its parameters in an array");
    message->method = items[0].via.str;
    message->body = &items[1];
    return true;
}

bool message_parse(const msgpack_object *frame, struct message *message, struct error *error) {
    *message = (struct message){.type = MESSAGE_DOORBELL};
    if (frame->type == MSGPACK_OBJECT_NIL)
        return true;

    size_t count = frame->type == MSGPACK_OBJECT_ARRAY ? frame->via.array.size : 0;
    const msgpack_object *items = count ? frame->via.array.ptr : NULL;
    if (count < 3 || !is_uint(&items[0], MESSAGE_NOTIFICATION) ||
        count != (items[0].via.u64 == MESSAGE_NOTIFICATION ? 3 : 4))
        return fail(error, STATUS_PROTOCOL_ERROR,
                    "a message must be [0, id, method, params], [1, id, error, result] or "
                    "[2, method, params]");
    message->type = (enum message_type)items[0].via.u64;
    if (message->type == MESSAGE_NOTIFICATION)
        return parse_call(items + 1, message, error);

    if (!is_uint(&items[1], UINT32_MAX))
        return fail(error, STATUS_PROTOCOL_ERROR,
                    "a message id must be an unsigned 32-bit integer");
    message->id = (uint32_t)items[1].via.u64;
    if (message->type == MESSAGE_REQUEST)
        return parse_call(items + 2, message, error);
    message->error = items[2].type == MSGPACK_OBJECT_NIL ? NULL : &items[2];
    message->body = &items[3];
    return true;
}

bool message_decode_call(const struct message *message, const struct schema *schema,
                         const struct method **method, void *params, msgpack_zone *zone,
                         struct error *error) {
    *method = schema_find(schema, message->method.ptr, message->method.size);
    if (!*method)
        return fail(error, STATUS_UNSUPPORTED,
                    "gpud " GPUD_RELEASE " knows no method '%.*s'; it may need a later release",
                    (int)MIN(message->method.size, 64), message->method.ptr);
    return decode_params(message->body, *method, params, zone, error) ||
           fail_within(error, "%s: ", (*method)->params.name);
}

static void decode_error(const msgpack_object *object, struct error *error) {
    bool is_pair = object->type == MSGPACK_OBJECT_ARRAY && object->via.array.size >= 2;
    const msgpack_object *items = is_pair ? object->via.array.ptr : NULL;
    if (is_pair && is_uint(&items[0], INT_MAX) && items[0].via.u64 != STATUS_OK &&
        items[1].type == MSGPACK_OBJECT_STR)
        error_set(error, (enum status)items[0].via.u64, "%.*s", (int)items[1].via.str.size,
                  items[1].via.str.ptr);
    else
        error_set(error, STATUS_PROTOCOL_ERROR, "an error must be [status, message]");
}

bool message_decode_result(const struct message *message, const struct method *method, void *result,
                           msgpack_zone *zone, struct error *error) {
    if (message->error) {
        decode_error(message->error, error);
        return false;
    }
    if (!result || decode_value(message->body, method->result(), result, zone, error))
        return true;
    if (error->status != STATUS_OUT_OF_MEMORY)
        error->status = STATUS_PROTOCOL_ERROR;
    return fail_within(error, "the result of %s ", method->params.name);
}

static msgpack_packer begin(struct bytes *out, enum message_type type, uint32_t id) {
    msgpack_packer packer = encode_packer(out);
    msgpack_pack_array(&packer, type == MESSAGE_NOTIFICATION ? 3 : 4);
    msgpack_pack_uint32(&packer, type);
    if (type != MESSAGE_NOTIFICATION)
        msgpack_pack_uint32(&packer, id);
    return packer;
}

static bool finish(struct bytes *out, size_t start) {
    if (out->failed) {
        bytes_truncate(out, start);
        return false;
    }
    trace_frame("->", bytes_data(out) + start, bytes_size(out) - start);
    return true;
}

static bool write_call(struct bytes *out, enum message_type type, uint32_t id,
                       const struct method *method, const void *params) {
    size_t start = bytes_size(out);
    msgpack_packer packer = begin(out, type, id);
    msgpack_pack_str_with_body(&packer, method->params.name, method->name_size);
    encode_params(&packer, method, params);
    return finish(out, start);
}

bool message_write_request(struct bytes *out, uint32_t id, const struct method *method,
                           const void *params) {
    return write_call(out, MESSAGE_REQUEST, id, method, params);
}

bool message_write_notification(struct bytes *out, const struct method *method,
                                const void *params) {
    return write_call(out, MESSAGE_NOTIFICATION, 0, method, params);
}

bool message_write_result(struct bytes *out, uint32_t id, const struct method *method,
                          const void *result) {
    size_t start = bytes_size(out);
    msgpack_packer packer = begin(out, MESSAGE_RESPONSE, id);
    msgpack_pack_nil(&packer);
    encode_value(&packer, method->result(), result);
    return finish(out, start);
}

bool message_write_error(struct bytes *out, uint32_t id, const struct error *error) {
    size_t start = bytes_size(out);
    msgpack_packer packer = begin(out, MESSAGE_RESPONSE, id);
    msgpack_pack_array(&packer, 2);
    msgpack_pack_uint32(&packer, error->status);
    encode_text(&packer, error_text(error));
    msgpack_pack_nil(&packer);
    return finish(out, start);
}
