/* Declares the schema SCHEMA_NAME from the file SCHEMA_FILE:
 *
 *   RECORD(name, description, fields)                 wire_name and wire_name_type()
 *   METHOD(name, role, result, description, fields)   struct name_params, method_name(),
 * METHOD_name
 *
 * where the fields are FIELD, LIST, OPTION and OPTION_LIST (type, name, description), or NO_FIELDS.
 */
#include "proto/schema.h"

#define SCHEMA_JOIN_(a, b) a##b
#define SCHEMA_JOIN(a, b) SCHEMA_JOIN_(a, b)

#define NO_FIELDS wire_nothing nothing;
#define FIELD(type, name, description) wire_##type name;
#define LIST(type, name, description)                                                              \
    struct {                                                                                       \
        size_t count;                                                                              \
        const wire_##type *items;                                                                  \
    } name;
#define OPTION FIELD
#define OPTION_LIST LIST
#define RECORD(name, description, fields)                                                          \
    typedef struct wire_##name wire_##name;                                                        \
    struct wire_##name {                                                                           \
        fields                                                                                     \
    };                                                                                             \
    const struct wire_type *wire_##name##_type(void);
#define METHOD(name, role, result, description, fields)                                            \
    struct name##_params {                                                                         \
        fields                                                                                     \
    };                                                                                             \
    const struct method *method_##name(void);
#include SCHEMA_FILE
#undef NO_FIELDS
#undef FIELD
#undef LIST
#undef OPTION
#undef OPTION_LIST
#undef RECORD
#undef METHOD

#define RECORD(name, description, fields)
#define METHOD(name, role, result, description, fields) METHOD_##name,
enum SCHEMA_JOIN(SCHEMA_NAME, _method) {
#include SCHEMA_FILE
};
#undef METHOD

/* Room for the parameters of whichever method arrives. */
#define METHOD(name, role, result, description, fields) struct name##_params name;
union SCHEMA_JOIN(SCHEMA_NAME, _params) {
#include SCHEMA_FILE
};
#undef RECORD
#undef METHOD

extern const struct schema SCHEMA_NAME;

#undef SCHEMA_NAME
#undef SCHEMA_FILE
