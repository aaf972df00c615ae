#include "formats/array.h"

#include "common/failure.h"
#include "common/memory.h"

#include <inttypes.h>

bool array_measure(struct array *array) {
    array->count = 1;
    for (size_t axis = 0; axis < array->shape.rank; axis++)
        if (__builtin_mul_overflow(array->count, array->shape.sizes[axis], &array->count) ||
            array->count > INT64_MAX / sizeof(long double))
            return fail("the shape has more elements than any memory can hold");
    return true;
}

struct shape shape_of_elements(uint64_t count, uint64_t lanes) {
    if (lanes > 1 && count % lanes == 0)
        return (struct shape){2, {count / lanes, lanes}};
    return (struct shape){1, {count}};
}

struct converter {
    struct reader reader;
    struct reader *source;
    char *chunk;
};

static bool read_converted(struct reader *reader, void *to, uint64_t first, size_t count) {
    struct converter *converter = (struct converter *)reader;
    gpud_type type = reader->array.type, source_type = converter->source->array.type;
    if (!converter->source->read(converter->source, converter->chunk, first, count))
        return false;
    if (gpud_convert(to, type, converter->chunk, source_type, count) == GPUD_OK)
        return true;
    /* Once more, singly, to tell where in the whole array the culprit is. */
    for (size_t i = 0; i < count; i++)
        if (!succeeds(gpud_convert((char *)to + i * gpud_type_size(type), type,
                                   converter->chunk + i * gpud_type_size(source_type), source_type,
                                   1)))
            return fail_within("at index %" PRIu64 ", ", first + i);
    return true;
}

struct reader *reader_convert(struct reader *source, gpud_type type) {
    if (source->array.type == type)
        return source;
    struct converter *converter = NEW(struct converter);
    converter->reader.array = source->array;
    converter->reader.array.type = type;
    converter->reader.read = source->read ? read_converted : NULL;
    converter->source = source;
    converter->chunk =
        allocate(MIN(source->array.count, CHUNK_NUMBERS), gpud_type_size(source->array.type));
    return &converter->reader;
}
