/* NumPy's records, as the structs of a kernel. */
#pragma once

#include "formats/array.h"

/* A number in a record, or an array of them. Nested records are flattened. */
struct field {
    const char *name; /* a nested one is "inner.x" */
    gpud_type type;
    bool is_big_endian;
    uint64_t count;
    uint64_t offset, aligned_offset; /* in the file, and where a C compiler puts it */
};

struct record {
    struct field *fields;
    size_t field_count;
    uint64_t size, aligned_size, alignment;
    bool is_padded; /* the file states the offsets itself */
};

/* Appends `count` of `member`, which may be a single number. False past RECORD_MAX_SIZE. */
bool record_append(struct record *record, const struct record *member, uint64_t count);

/* Takes the records as bytes. NumPy packs fields unless it is told otherwise, so they are spread
 * as in C, unless the kernel's struct of `wanted_size` bytes is packed too. */
struct reader *record_reader(struct reader *bytes, const struct record *record,
                             uint64_t wanted_size);

/* Fails with the field in which the records that `reader` yields differ from a struct's `fields`.
 * `converted` is the type that all the records' numbers are about to get, or GPUD_TYPE_NONE. */
bool record_check(const struct reader *reader, gpud_type converted, const gpud_param *const *fields,
                  size_t count);

void swap_bytes(char *numbers, size_t size, size_t count);

enum {
    RECORD_MAX_SIZE = 1 << 16
};
