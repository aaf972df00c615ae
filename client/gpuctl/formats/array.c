#include "formats/array.h"

#include "common/arena.h"
#include "common/failure.h"
#include "common/number.h"
#include "common/terminal.h"

#include <inttypes.h>
#include <stdalign.h>
#include <string.h>

enum {
    CONVERTED_AT_ONCE = 1 << 12
};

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

const char *shape_text(const struct shape *shape) {
    const char *text = "";
    for (size_t axis = 0; axis < shape->rank; axis++)
        text = arena_printf("%s%s%" PRIu64, text, axis ? "x" : "", shape->sizes[axis]);
    return text;
}

struct converter {
    struct reader reader;
    struct reader *source;
};

static bool convert_piece(struct converter *converter, char *to, uint64_t first, size_t count) {
    gpud_type type = converter->reader.array.type, source_type = converter->source->array.type;
    alignas(max_align_t) char piece[CONVERTED_AT_ONCE * NUMBER_MAX_SIZE];
    if (!converter->source->read(converter->source, piece, first, count))
        return false;
    if (numbers_convert(to, type, piece, source_type, count) == GPUD_OK)
        return true;
    /* Once more, singly, to tell where in the whole array the culprit is. */
    for (size_t i = 0; i < count; i++)
        if (!succeeds(gpud_convert(to + i * gpud_type_size(type), type,
                                   piece + i * gpud_type_size(source_type), source_type, 1)))
            return fail_within("at index %" PRIu64 ", ", first + i);
    return true;
}

static bool read_converted(struct reader *reader, void *to, uint64_t first, size_t count) {
    size_t size = gpud_type_size(reader->array.type);
    for (size_t done = 0; done < count; done += CONVERTED_AT_ONCE)
        if (!convert_piece((struct converter *)reader, (char *)to + done * size, first + done,
                           MIN(count - done, CONVERTED_AT_ONCE)))
            return false;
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
    return &converter->reader;
}

struct memory_reader {
    struct reader reader;
    const char *numbers;
};

static bool memory_read(struct reader *reader, void *to, uint64_t first, size_t count) {
    size_t size = gpud_type_size(reader->array.type);
    memcpy(to, ((struct memory_reader *)reader)->numbers + first * size, count * size);
    return true;
}

struct reader *reader_from_memory(const struct array *array, const void *numbers) {
    struct memory_reader *self = NEW(struct memory_reader);
    *self = (struct memory_reader){{*array, .read = memory_read}, numbers};
    return &self->reader;
}

bool reader_read(struct reader *reader, void *to, uint64_t first, size_t count) {
    if (reader->read)
        return reader->read(reader, to, first, count);
    memset(to, 0, count * gpud_type_size(reader->array.type));
    return true;
}

bool reader_walk(struct reader *reader, const char *activity,
                 bool (*consume)(void *context, const struct chunk *chunk), void *context) {
    static alignas(max_align_t) char numbers[CHUNK_NUMBERS * NUMBER_MAX_SIZE];
    uint64_t total = reader->array.count, size = gpud_type_size(reader->array.type);
    bool ok = true;
    for (uint64_t first = 0; ok && first < total; first += CHUNK_NUMBERS) {
        if (activity)
            progress_show(activity, first * size, total * size);
        struct chunk chunk = {&reader->array, numbers, first, MIN(CHUNK_NUMBERS, total - first)};
        ok = reader_read(reader, numbers, first, chunk.count) && consume(context, &chunk);
    }
    progress_end();
    return ok;
}
