/* Arrays of numbers, and the readers that yield them a chunk at a time. */
#pragma once

#include <gpud.h>
#include <stdbool.h>

enum {
    SHAPE_MAX_RANK = 64,    /* NumPy's limit */
    CHUNK_NUMBERS = 1 << 19 /* the most that is read or written at once */
};

struct shape {
    size_t rank;
    uint64_t sizes[SHAPE_MAX_RANK + 1]; /* with room for the axis of a vector's components */
};

struct array {
    gpud_type type;
    struct shape shape;
    uint64_t count;  /* of numbers: the product of the shape */
    bool is_complex; /* the last axis holds the real and the imaginary part */
};

/* Sets the count from the shape. Fails when the size in bytes would overflow. */
bool array_measure(struct array *array);

/* The shape of `count` numbers that make up elements of `lanes` numbers each. */
struct shape shape_of_elements(uint64_t count, uint64_t lanes);

/* Such as "64x64", or "" for no axes. */
const char *shape_text(const struct shape *shape);

/* The first member of each kind of reader. */
struct reader {
    struct array array;
    /* NumPy's name for the type in a file that states one, such as "float64". */
    const char *stored_type;
    bool is_rounded;       /* the file's type is wider than any gpud_type */
    uint64_t record_size;  /* in bytes; 0 unless the file holds records */
    bool has_mixed_fields; /* so the records are yielded as bytes */
    /* Yields numbers in C order, up to CHUNK_NUMBERS, from 0 or from where the last call
     * ended. NULL when all are zero. */
    bool (*read)(struct reader *reader, void *to, uint64_t first, size_t count);
};

/* `numbers` holds the whole array in C order, and must last as long as the reader. */
struct reader *reader_from_memory(const struct array *array, const void *numbers);

/* The same numbers in another type. Reading fails at one that this cannot hold. */
struct reader *reader_convert(struct reader *source, gpud_type type);

/* Like `read`, for zeros too. */
bool reader_read(struct reader *reader, void *to, uint64_t first, size_t count);

struct chunk {
    const struct array *array;
    const char *numbers;
    uint64_t first;
    size_t count;
};

/* Hands over all the numbers, and shows the progress of `activity` unless that is NULL. */
bool reader_walk(struct reader *reader, const char *activity,
                 bool (*consume)(void *context, const struct chunk *chunk), void *context);
