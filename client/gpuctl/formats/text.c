/* Numbers as text: a line for each run of the last axis, or for each number of a flat array. */
#include "common/number.h"
#include "formats/format.h"

static void write_rows(FILE *file, const struct array *array, const char *numbers, uint64_t first,
                       size_t count, char separator) {
    uint64_t columns = array->shape.rank > 1 ? array->shape.sizes[array->shape.rank - 1] : 1;
    for (size_t i = 0; i < count && !ferror(file); i++) {
        char text[NUMBER_TEXT_SIZE];
        number_format(numbers + i * gpud_type_size(array->type), array->type, text);
        fputs(text, file);
        fputc((first + i + 1) % columns ? separator : '\n', file);
    }
}

static void txt_write(FILE *file, const struct array *array, const void *numbers, uint64_t first,
                      size_t count) {
    write_rows(file, array, numbers, first, count, ' ');
}

static void csv_write(FILE *file, const struct array *array, const void *numbers, uint64_t first,
                      size_t count) {
    write_rows(file, array, numbers, first, count, ',');
}

const struct format format_txt = {.extension = ".txt", .write = txt_write};
const struct format format_csv = {.extension = ".csv", .write = csv_write};
