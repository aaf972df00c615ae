#include "proto/schema.h"

#include <string.h>

#define X(name, description)                                                                       \
    const struct wire_type *wire_##name##_type(void) {                                             \
        static const struct wire_type type = {WIRE_##name,         #name, description,             \
                                              sizeof(wire_##name), NULL,  0};                      \
        return &type;                                                                              \
    }
WIRE_PRIMITIVES(X)
#undef X

const struct method *schema_find(const struct schema *schema, const char *name, size_t size) {
    for (size_t i = 0; i < schema->method_count; i++) {
        const struct method *method = schema->methods[i]();
        if (method->name_size == size && memcmp(method->params.name, name, size) == 0)
            return method;
    }
    return NULL;
}
