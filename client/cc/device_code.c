#include "client/cc/device_code.h"

#include "proto/bundle.h"
#include "util/text.h"

#include <stdint.h>
#include <string.h>
#include <zstd.h>

#define RECORD_MARKER "__GPUD_RELOCATABLE_CODE_1__"
#define BITCODE_MAGIC "BC\xc0\xde"
#define ENTRY_ALIGNMENT 8
/* What the daemon is willing to expand. */
#define BUNDLE_SIZE_LIMIT (512 * MIB)

enum {
    VERSION = 2,
    METHOD_ZSTD = 1,
    HEADER_SIZE = 24,
    LEVEL = 9
};

void device_code_clear(struct device_code *code) {
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++)
        bytes_clear(&code->modules[i]);
}

static void append_number(struct bytes *bytes, uint64_t number, size_t width) {
    for (size_t i = 0; i < width; i++)
        bytes_append(bytes, &(unsigned char){(unsigned char)(number >> 8 * i)}, 1);
}

/* https://clang.llvm.org/docs/ClangOffloadBundler.html */
static void write_plain_bundle(const struct device_code *code, struct bytes *bundle) {
    size_t count = 0, offset = strlen(BUNDLE_MAGIC) + 8;
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++)
        if (bytes_size(&code->modules[i]) > 0) {
            count++;
            offset += 3 * sizeof(uint64_t) + strlen(bitcode_waves[i].id);
        }
    bytes_printf(bundle, BUNDLE_MAGIC);
    append_number(bundle, count, 8);
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++) {
        size_t size = bytes_size(&code->modules[i]);
        if (size == 0)
            continue;
        offset = ROUND_UP(offset, ENTRY_ALIGNMENT);
        append_number(bundle, offset, 8);
        append_number(bundle, size, 8);
        append_number(bundle, strlen(bitcode_waves[i].id), 8);
        bytes_printf(bundle, "%s", bitcode_waves[i].id);
        offset += size;
    }
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++)
        if (bytes_size(&code->modules[i]) > 0) {
            append_number(bundle, 0, -bytes_size(bundle) % ENTRY_ALIGNMENT);
            bytes_append(bundle, bytes_data(&code->modules[i]), bytes_size(&code->modules[i]));
        }
}

bool device_code_write_bundle(const struct device_code *code, struct bytes *bundle,
                              struct error *error) {
    SCOPED_BYTES(plain);
    write_plain_bundle(code, &plain);
    if (bytes_size(&plain) > BUNDLE_SIZE_LIMIT)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "the device code takes %zu bytes, and the limit is %zu; split it",
                    bytes_size(&plain), BUNDLE_SIZE_LIMIT);
    SCOPED_BYTES(packed);
    size_t room = ZSTD_compressBound(bytes_size(&plain));
    char *data = plain.failed ? NULL : bytes_reserve(&packed, room);
    size_t size =
        data ? ZSTD_compress(data, room, bytes_data(&plain), bytes_size(&plain), LEVEL) : 0;
    if (!data || ZSTD_isError(size))
        return fail_no_memory(error);
    bytes_printf(bundle, COMPRESSED_BUNDLE_MAGIC);
    append_number(bundle, VERSION, 2);
    append_number(bundle, METHOD_ZSTD, 2);
    append_number(bundle, HEADER_SIZE + size, 4);
    append_number(bundle, bytes_size(&plain), 4);
    append_number(bundle, 0, 8); /* a hash, which readers do not need */
    bytes_append(bundle, data, size);
    return !bundle->failed || fail_no_memory(error);
}

bool device_code_is_bundle(const char *data, size_t size) {
    return span_starts_with((wire_bytes){data, size}, COMPRESSED_BUNDLE_MAGIC) ||
           span_starts_with((wire_bytes){data, size}, BUNDLE_MAGIC);
}

static bool read_plain_bundle(struct device_code *code, const char *data, size_t size) {
    wire_bytes bundle = {data, size};
    size_t at = strlen(BUNDLE_MAGIC) + 8;
    if (size < at || !span_starts_with(bundle, BUNDLE_MAGIC))
        return false;
    uint64_t left = span_number(bundle, at - 8, 8);
    for (size_t i = 0; i < BITCODE_WAVE_COUNT && left > 0; i++) {
        const char *id = bitcode_waves[i].id;
        if (size - at < 24 || !span_starts_with((wire_bytes){data + at + 24, size - at - 24}, id))
            continue;
        uint64_t offset = span_number(bundle, at, 8), length = span_number(bundle, at + 8, 8);
        if (offset > size || length > size - offset ||
            !span_starts_with((wire_bytes){data + offset, length}, BITCODE_MAGIC))
            return false;
        bytes_append(&code->modules[i], data + offset, length);
        if (code->modules[i].failed)
            return false;
        at += 24 + strlen(id);
        if (--left == 0)
            return true;
    }
    return false;
}

bool device_code_read_bundle(struct device_code *code, const char *data, size_t size,
                             struct error *error) {
    if (size > HEADER_SIZE) {
        unsigned long long room = ZSTD_getFrameContentSize(data + HEADER_SIZE, size - HEADER_SIZE);
        SCOPED_TEXT plain = room <= BUNDLE_SIZE_LIMIT ? malloc(room + 1) : NULL;
        if (plain && ZSTD_decompress(plain, room, data + HEADER_SIZE, size - HEADER_SIZE) == room &&
            read_plain_bundle(code, plain, room))
            return true;
    }
    return fail(error, STATUS_INVALID_CODE,
                "it is damaged, or not from gpud-cc; build it with `gpud-cc --genco -fgpu-rdc`");
}

bool device_code_write_record(const struct device_code *code, struct bytes *record,
                              struct error *error) {
    bytes_printf(record, RECORD_MARKER);
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++)
        append_number(record, bytes_size(&code->modules[i]), 8);
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++)
        bytes_append(record, bytes_data(&code->modules[i]), bytes_size(&code->modules[i]));
    return !record->failed || fail_no_memory(error);
}

/* Returns the record's end, or NULL where the marker was only some other data. */
static const char *read_record(const char *sizes, const char *end, struct device_record *record) {
    if ((size_t)(end - sizes) < BITCODE_WAVE_COUNT * sizeof(uint64_t))
        return NULL;
    const char *at = sizes + BITCODE_WAVE_COUNT * sizeof(uint64_t);
    bool found = false;
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++) {
        uint64_t size =
            span_number((wire_bytes){sizes, (size_t)(end - sizes)}, i * sizeof(uint64_t), 8);
        if (size > (size_t)(end - at) ||
            (size > 0 && !span_starts_with((wire_bytes){at, size}, BITCODE_MAGIC)))
            return NULL;
        record->modules[i] = at;
        record->sizes[i] = size;
        found |= size > 0;
        at += size;
    }
    return found ? at : NULL;
}

bool device_record_next(const char **cursor, const char *end, struct device_record *record) {
    const char *at = *cursor;
    while ((at = memmem(at, (size_t)(end - at), RECORD_MARKER, strlen(RECORD_MARKER)))) {
        at += strlen(RECORD_MARKER);
        const char *next = read_record(at, end, record);
        if (next) {
            *cursor = next;
            return true;
        }
    }
    return false;
}
