/* Messages and records. The expected bytes are spelt out from the msgpack specification. */
#include "proto/frame.h"
#include "proto/message.h"
#include "proto/protocol.h"

#include "tests/unit/unit.h"

static void check_bytes(const struct bytes *actual, const char *expected, size_t size) {
    assert_int_equal(bytes_size(actual), size);
    assert_memory_equal(bytes_data(actual), expected, size);
}

static msgpack_object *unpack(const char *data, size_t size, msgpack_zone *zone) {
    SCOPED_ERROR(error);
    msgpack_object *object = zone_allocate(zone, 1, sizeof *object);
    assert_true(frame_unpack(data, size, zone, object, &error));
    return object;
}

static void check_refused(const struct method *method, const char *data, size_t size,
                          enum status status, const char *words) {
    SCOPED_ERROR(error);
    SCOPED_ZONE(zone);
    union protocol_params params;
    assert_false(decode_params(unpack(data, size, zone), method, &params, zone, &error));
    assert_error(&error, status, words);
}

static void fill_randomly(const struct wire_type *type, void *value, msgpack_zone *zone, int depth);

static void fill_field(const struct wire_field *field, void *value, msgpack_zone *zone, int depth) {
    const struct wire_type *type = field->type();
    if (!field->is_list) {
        fill_randomly(type, value, zone, depth);
        return;
    }
    size_t count = depth > 0 ? random_below(3) : 0;
    char *items = zone_allocate(zone, count, type->size);
    for (size_t i = 0; i < count; i++)
        fill_randomly(type, items + i * type->size, zone, depth - 1);
    memcpy(value, &(struct wire_list){count, items}, sizeof(struct wire_list));
}

static void fill_randomly(const struct wire_type *type, void *value, msgpack_zone *zone,
                          int depth) {
    static const char text[] = "plain text that is longer than a short string";
    size_t skipped = random_below(sizeof text);
    if (type->kind == WIRE_flag)
        *(wire_flag *)value = random_below(2);
    else if (type->kind == WIRE_text)
        *(wire_text *)value = text + skipped;
    else if (type->kind == WIRE_bytes)
        *(wire_bytes *)value = (wire_bytes){text, skipped};
    else if (type->kind == WIRE_any)
        *(wire_any *)value = (wire_any){MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = random_bits()}};
    else if (type->kind != WIRE_record)
        random_fill(value, type->size);
    for (size_t i = 0; i < type->field_count; i++)
        if (!type->fields[i].is_option || random_below(2))
            fill_field(&type->fields[i], (char *)value + type->fields[i].offset, zone, depth);
}

static void check_equal(const struct wire_type *type, const void *a, const void *b);

static void check_field_equal(const struct wire_field *field, const void *a, const void *b) {
    const struct wire_type *type = field->type();
    struct wire_list left = {1, a}, right = {1, b};
    if (field->is_list) {
        memcpy(&left, a, sizeof left);
        memcpy(&right, b, sizeof right);
    }
    assert_int_equal(left.count, right.count);
    for (size_t at = 0; at < left.count * type->size; at += type->size)
        check_equal(type, (const char *)left.items + at, (const char *)right.items + at);
}

static void check_equal(const struct wire_type *type, const void *a, const void *b) {
    if (type->kind == WIRE_text && *(const wire_text *)a) {
        assert_string_equal(*(const wire_text *)a, *(const wire_text *)b);
    } else if (type->kind == WIRE_bytes) {
        const wire_bytes *left = a, *right = b;
        assert_int_equal(left->size, right->size);
        assert_memory_equal(left->data, right->data, left->size);
    } else if (type->kind == WIRE_any) {
        assert_true(msgpack_object_equal(*(const wire_any *)a, *(const wire_any *)b));
    } else if (type->kind != WIRE_record) {
        assert_memory_equal(a, b, type->size);
    }
    for (size_t i = 0; i < type->field_count; i++) {
        size_t offset = type->fields[i].offset;
        check_field_equal(&type->fields[i], (const char *)a + offset, (const char *)b + offset);
    }
}

TEST(messages_are_standard_msgpack_rpc) {
    SCOPED_BYTES(out);
    struct alloc_params params = {.id = 5, .size = 300};
    assert_true(message_write_request(&out, 7, method_alloc(), &params));
    check_bytes(&out, LITERAL("\224\0\7\245alloc\222\5\315\1\54"));

    bytes_clear(&out);
    params.host = true;
    assert_true(message_write_notification(&out, method_alloc(), &params));
    check_bytes(&out, LITERAL("\223\2\245alloc\223\5\315\1\54\201\244host\303"));

    bytes_clear(&out);
    assert_true(message_write_result(&out, 7, method_buffer_info(), &(wire_buffer){.size = 9}));
    check_bytes(&out, LITERAL("\224\1\7\300\201\244size\11"));

    bytes_clear(&out);
    assert_true(message_write_error(&out, 7, &(struct error){STATUS_INVALID_ID, "no\377"}));
    check_bytes(&out, LITERAL("\224\1\7\222\2\243no?\300"));
}

TEST(every_methods_parameters_come_back) {
    for (size_t round = 0; round < 50 * protocol.method_count; round++) {
        SCOPED_ERROR(error);
        SCOPED_ZONE(zone);
        SCOPED_BYTES(out);
        const struct method *method = protocol.methods[round % protocol.method_count](), *found;
        union protocol_params *sent = zone_allocate(zone, 1, sizeof *sent), received;
        fill_randomly(&method->params, sent, zone, 2);
        uint32_t id = (uint32_t)random_bits();
        assert_true(message_write_request(&out, id, method, sent));

        struct message message;
        assert_true(
            message_parse(unpack(bytes_data(&out), bytes_size(&out), zone), &message, &error));
        assert_int_equal(message.type, MESSAGE_REQUEST);
        assert_int_equal(message.id, id);
        assert_true(message_decode_call(&message, &protocol, &found, &received, zone, &error));
        assert_ptr_equal(found, method);
        check_equal(&method->params, sent, &received);
    }
}

TEST(every_record_is_cloned_whole) {
    for (size_t round = 0; round < 50 * protocol.record_count; round++) {
        SCOPED_ERROR(error);
        SCOPED_ZONE(zone);
        const struct wire_type *type = protocol.records[round % protocol.record_count]();
        void *original = zone_allocate(zone, 1, type->size);
        void *clone = zone_allocate(zone, 1, type->size);
        fill_randomly(type, original, zone, 3);
        assert_true(wire_clone(type, original, clone, zone, &error));
        check_equal(type, original, clone);
    }
}

TEST(short_forms_are_filled_out) {
    SCOPED_ERROR(error);
    SCOPED_ZONE(zone);
    wire_dim3 size;
    wire_ref ref;
    assert_true(
        decode_value(unpack(LITERAL("\222\3\4"), zone), wire_dim3_type(), &size, zone, &error));
    assert_memory_equal(&size, (&(wire_dim3){3, 4, 1}), sizeof size);
    assert_true(decode_value(unpack(LITERAL("\7"), zone), wire_ref_type(), &ref, zone, &error));
    assert_memory_equal(&ref, (&(wire_ref){7, 0}), sizeof ref);
}

TEST(a_record_may_grow_but_not_shrink) {
    SCOPED_ERROR(error);
    SCOPED_ZONE(zone);
    wire_buffer buffer;
    assert_true(decode_value(unpack(LITERAL("\202\245later\1\244size\11"), zone),
                             wire_buffer_type(), &buffer, zone, &error));
    assert_int_equal(buffer.size, 9);
    assert_false(decode_value(unpack(LITERAL("\201\244host\303"), zone), wire_buffer_type(),
                              &buffer, zone, &error));
    assert_error(&error, STATUS_INVALID_ARGUMENT, "size");
}

TEST(bad_parameters_are_named) {
    const enum status invalid = STATUS_INVALID_ARGUMENT;
    check_refused(method_alloc(), LITERAL("\221\1"), invalid, "'size' is missing");
    check_refused(method_alloc(), LITERAL("\222\1\377"), invalid, "'size' must be");
    check_refused(method_alloc(), LITERAL("\222\300\1"), invalid, "'id' must be");
    check_refused(method_alloc(), LITERAL("\223\1\1\1"), invalid, "2 parameters");
    check_refused(method_alloc(), LITERAL("\223\1\1\201\1\1"), invalid, "keys");
    check_refused(method_alloc(), LITERAL("\223\1\1\201\244host\1"), invalid, "'host' must be");
    check_refused(method_alloc(), LITERAL("\223\1\1\202\244host\303\244host\302"), invalid,
                  "twice");
    check_refused(method_alloc(), LITERAL("\223\1\1\201\244size\1"), STATUS_UNSUPPORTED, "'size'");
    check_refused(method_kernel(), LITERAL("\223\1\1\242a\0"), invalid, "'name'");
    check_refused(method_kernel(), LITERAL("\223\1\1\241\377"), invalid, "'name'");
    check_refused(method_buffer_address(), LITERAL("\221\223\1\2\3"), invalid, "'place'");
    check_refused(method_compile(), LITERAL("\223\1\240\201\247options\222\240\1"), invalid,
                  "'options' element 1");
    check_refused(method_stream_create(), LITERAL("\222\1\201\250priority\317\200\0\0\0\0\0\0\0"),
                  invalid, "'priority'");
}

TEST(a_responses_error_keeps_its_status_and_text) {
    SCOPED_ERROR(error);
    SCOPED_ZONE(zone);
    struct message message;
    assert_true(
        message_parse(unpack(LITERAL("\224\1\7\222\3\243far\300"), zone), &message, &error));
    assert_false(message_decode_result(&message, method_free(), NULL, zone, &error));
    assert_error(&error, STATUS_OUT_OF_RANGE, "far");

    assert_true(message_parse(unpack(LITERAL("\224\1\7\222\0\240\300"), zone), &message, &error));
    assert_false(message_decode_result(&message, method_free(), NULL, zone, &error));
    assert_error(&error, STATUS_PROTOCOL_ERROR, "[status, message]");
}

MAIN(CASE(messages_are_standard_msgpack_rpc), CASE(every_methods_parameters_come_back),
     CASE(every_record_is_cloned_whole), CASE(short_forms_are_filled_out),
     CASE(a_record_may_grow_but_not_shrink), CASE(bad_parameters_are_named),
     CASE(a_responses_error_keeps_its_status_and_text))
