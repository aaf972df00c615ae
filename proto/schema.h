/* The vocabulary in which a protocol is described.
 *
 * A .def file lists RECORDs and METHODs. schema_declare.h turns it into one C struct for each, and
 * schema_define.h into the tables below. The encoder, the validating decoder, the trace, `api_info`
 * and the reference page all walk those tables. */
#pragma once

#include <msgpack.h>
#include <stdbool.h>
#include <stdint.h>

typedef char wire_nothing;
typedef bool wire_flag;
typedef uint64_t wire_uint;
typedef int64_t wire_sint;
typedef double wire_real;
typedef const char *wire_text; /* NULL when an option is absent */
typedef msgpack_object wire_any;

typedef struct wire_bytes {
    const void *data;
    size_t size;
} wire_bytes;

typedef struct wire_dim3 {
    uint64_t x, y, z;
} wire_dim3;

typedef struct wire_ref {
    uint64_t buffer, offset;
} wire_ref;

/* X(name, what a sender must put there) */
#define WIRE_PRIMITIVES(X)                                                                         \
    X(nothing, "nil")                                                                              \
    X(flag, "true or false")                                                                       \
    X(uint, "an unsigned 64-bit integer")                                                          \
    X(sint, "a signed 64-bit integer")                                                             \
    X(real, "a number")                                                                            \
    X(text, "a UTF-8 string without NUL")                                                          \
    X(bytes, "binary data or a string")                                                            \
    X(dim3, "an unsigned integer or an array of 1 to 3")                                           \
    X(ref, "a buffer id or [id, offset]")                                                          \
    X(any, "any value")

enum wire_kind {
#define X(name, description) WIRE_##name,
    WIRE_PRIMITIVES(X)
#undef X
    WIRE_record,
};

/* The layout of every list in a generated struct. */
struct wire_list {
    size_t count;
    const void *items;
};

struct wire_field {
    const char *name;
    size_t name_size;
    const struct wire_type *(*type)(void);
    size_t offset;
    bool is_list;
    bool is_option; /* left out when it is zero, and zero when left out */
    const char *description;
};

struct wire_type {
    enum wire_kind kind;
    const char *name;
    const char *description;
    size_t size;
    const struct wire_field *fields;
    size_t field_count;
};

#define X(name, description) const struct wire_type *wire_##name##_type(void);
WIRE_PRIMITIVES(X)
#undef X

/* Who serves a method. */
enum method_role {
    ROLE_ANY,     /* every connection */
    ROLE_CONTROL, /* a connection that stays with the supervisor */
    ROLE_DEVICE,  /* a connection to a context */
    ROLE_STREAM,  /* the same; its first parameter is a stream, and it needs no reply */
    ROLE_CLIENT,  /* a notification from the daemon */
};

struct method {
    unsigned index; /* in its schema */
    size_t name_size;
    enum method_role role;
    struct wire_type params; /* carries the method's name and description */
    const struct wire_type *(*result)(void);
};

struct schema {
    const struct method *(*const *methods)(void);
    size_t method_count;
    const struct wire_type *(*const *records)(void);
    size_t record_count;
};

const struct method *schema_find(const struct schema *schema, const char *name, size_t size);

/* A method's options follow all its other fields. */
static inline size_t wire_positional_count(const struct wire_type *params) {
    size_t count = 0;
    while (count < params->field_count && !params->fields[count].is_option)
        count++;
    return count;
}
