/* The envelopes of MessagePack-RPC. An error is [status, message]. */
#pragma once

#include "proto/codec.h"

enum message_type {
    MESSAGE_REQUEST = 0,
    MESSAGE_RESPONSE = 1,
    MESSAGE_NOTIFICATION = 2,
    MESSAGE_DOORBELL, /* a lone nil, which only wakes its reader */
};

#define DOORBELL "\xc0"

struct message {
    enum message_type type;
    uint32_t id;
    msgpack_object_str method;
    const msgpack_object *body;  /* the parameters or the result */
    const msgpack_object *error; /* NULL unless a response has failed */
};

bool message_parse(const msgpack_object *frame, struct message *message, struct error *error);
/* Sets `*method` as soon as it is known, even if its parameters are then refused. */
bool message_decode_call(const struct message *message, const struct schema *schema,
                         const struct method **method, void *params, msgpack_zone *zone,
                         struct error *error);
/* Fails with the response's own error, if it has one. `result` may be NULL. */
bool message_decode_result(const struct message *message, const struct method *method, void *result,
                           msgpack_zone *zone, struct error *error);

/* Each appends a whole message, or nothing when memory runs out. */
bool message_write_request(struct bytes *out, uint32_t id, const struct method *method,
                           const void *params);
bool message_write_notification(struct bytes *out, const struct method *method, const void *params);
bool message_write_result(struct bytes *out, uint32_t id, const struct method *method,
                          const void *result);
bool message_write_error(struct bytes *out, uint32_t id, const struct error *error);
