#include "daemon/compiler/codeobj/trailer.h"

#include "daemon/compiler/codeobj/span.h"
#include "proto/codec.h"
#include "proto/frame.h"

#include <zlib.h>

#define MAGIC "GPUDCODE"
#define VERSION 1

/* The footer, which follows the record. */
enum {
    CHECKSUM_AT = 0,
    LENGTH_AT = 4,
    VERSION_AT = 8,
    MAGIC_AT = 12,
    FOOTER_SIZE = 20
};

/* Users keep these files, so the keys are spelled here and do not follow internal.def: none may
 * change, and a new one must be optional. `signature` and `param` are the public protocol's, which
 * makes the same promise. */
#define KEY(key, value_type, record, member)                                                       \
    key, sizeof(key) - 1, value_type, offsetof(record, member)
#define RECORD_TYPE(name, record, keys)                                                            \
    { WIRE_record, name, "", sizeof(record), keys, COUNT_OF(keys) }

static const struct wire_type *stored_entry(void) {
    static const struct wire_field keys[] = {
        {KEY("signature", wire_signature_type, wire_entry, signature)},
        {KEY("symbol", wire_text_type, wire_entry, symbol), .is_option = true},
        {KEY("overload", wire_text_type, wire_entry, overload), .is_option = true},
        {KEY("problem", wire_text_type, wire_entry, problem), .is_option = true},
        {KEY("launched", wire_flag_type, wire_entry, launched), .is_option = true},
    };
    static const struct wire_type type = RECORD_TYPE("entry", wire_entry, keys);
    return &type;
}

static const struct wire_type *stored_variable(void) {
    static const struct wire_field keys[] = {
        {KEY("param", wire_param_type, wire_variable, param)},
        {KEY("symbol", wire_text_type, wire_variable, symbol)},
        {KEY("is_constant", wire_flag_type, wire_variable, is_constant), .is_option = true},
    };
    static const struct wire_type type = RECORD_TYPE("variable", wire_variable, keys);
    return &type;
}

static const struct wire_type *stored_description(void) {
    typedef struct description record;
    static const struct wire_field keys[] = {
        {KEY("arch", wire_text_type, record, arch)},
        {KEY("entries", stored_entry, record, program.entries), .is_list = true},
        {KEY("variables", stored_variable, record, program.variables), .is_list = true,
         .is_option = true},
        {KEY("output_symbol", wire_text_type, record, program.output_symbol), .is_option = true},
        {KEY("has_globals", wire_flag_type, record, program.has_globals), .is_option = true},
        {KEY("is_stateless", wire_flag_type, record, program.is_stateless), .is_option = true},
        {KEY("lists_all_state", wire_flag_type, record, program.lists_all_state),
         .is_option = true},
        {KEY("stores_addresses", wire_flag_type, record, program.stores_addresses),
         .is_option = true},
    };
    static const struct wire_type type = RECORD_TYPE("description", record, keys);
    return &type;
}

static uint64_t checksum(const void *data, size_t size) {
    return crc32_z(0, data, size);
}

static void append_u32(struct bytes *out, uint64_t number) {
    const unsigned char little_endian[] = {number & 0xff, number >> 8 & 0xff, number >> 16 & 0xff,
                                           number >> 24 & 0xff};
    bytes_append(out, little_endian, sizeof little_endian);
}

void trailer_write(struct bytes *out, const struct description *description) {
    size_t image_size = bytes_size(out);
    msgpack_packer packer = encode_packer(out);
    encode_value(&packer, stored_description(), description);
    size_t size = bytes_size(out);
    append_u32(out, checksum(bytes_data(out), size));
    append_u32(out, size - image_size);
    append_u32(out, VERSION);
    bytes_append(out, MAGIC, strlen(MAGIC));
}

bool trailer_take(wire_bytes *code, struct description *description, msgpack_zone *zone,
                  struct error *error) {
    wire_bytes body, footer = *code, magic, image;
    if (code->size < FOOTER_SIZE || !span_take(&footer, code->size - FOOTER_SIZE, &body) ||
        !span_slice(footer, MAGIC_AT, strlen(MAGIC), &magic) || !span_equals(magic, MAGIC))
        return true;
    unsigned version = (unsigned)span_number(footer, VERSION_AT, 4);
    if (version != VERSION)
        return fail_code(error,
                         "its description has format %u, and this gpud reads format %d; upgrade "
                         "gpud, or compile it again",
                         version, VERSION);
    uint64_t length = span_number(footer, LENGTH_AT, 4);
    if (span_number(footer, CHECKSUM_AT, 4) != checksum(body.data, body.size) ||
        length > body.size || !span_take(&body, body.size - length, &image))
        return fail_code(error, "it does not match its checksum; copy or compile it again");

    msgpack_object record;
    if (!frame_unpack(body.data, body.size, zone, &record, error) ||
        !decode_value(&record, stored_description(), description, zone, error)) {
        error->status = STATUS_INVALID_CODE;
        return fail_within(error, "its description is damaged: ");
    }
    *code = image;
    return true;
}
