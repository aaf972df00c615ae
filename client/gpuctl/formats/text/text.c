/* Numbers as text. All three formats are read alike, whatever separates their cells. They are
 * written with a line for each run of the last axis, or for each number of a flat array. */
#include "formats/text/text.h"

#include "common/failure.h"
#include "common/number.h"
#include "formats/format.h"
#include "formats/text/layout.h"
#include "formats/text/table.h"

#include <inttypes.h>
#include <string.h>

static char decimal_mark;

static bool take_mark(const struct option *option, const char *value) {
    if (strcmp(value, "point") != 0 && strcmp(value, "comma") != 0)
        return fail_usage("%s takes point or comma, not '%s'", option->name, value);
    *(char *)option->target = *value == 'p' ? '.' : ',';
    return true;
}

const struct option text_options[] = {{"--decimal", "MARK",
                                       "point or comma, where a text file leaves it open",
                                       take_mark, &decimal_mark, "point comma"},
                                      {0}};

struct text_reader {
    struct reader reader;
    struct table table;
    struct cells cells;
};

static bool read_number(struct text_reader *self, void *to) {
    const struct layout *layout = &self->table.layout;
    const char *path = self->cells.text.input.path;
    struct cell cell;
    while (cells_next(&self->cells, &cell)) {
        if (cell.length == 0 || cell.line < self->table.first_line ||
            cell.column < layout->first_column || cell.column > layout->last_column)
            continue;
        char plain[CELL_SIZE];
        if (!numeral_translate(&cell, layout->mark, plain))
            break;
        return number_parse(plain, self->reader.array.type, to) ||
               fail_within("%s, line %" PRIu64 ": ", path, cell.line);
    }
    return fail("%s has changed while it was read", path);
}

static bool text_read(struct reader *reader, void *to, uint64_t first, size_t count) {
    struct text_reader *self = (struct text_reader *)reader;
    size_t size = gpud_type_size(reader->array.type);
    if (first == 0)
        cells_rewind(&self->cells);
    for (size_t i = 0; i < count; i++)
        if (!read_number(self, (char *)to + i * size))
            return false;
    return true;
}

static bool text_open(const struct input *input, const char *column, struct element element,
                      struct reader **reader) {
    struct text_reader *self = NEW(struct text_reader);
    struct table *table = &self->table;
    table->layout.mark = decimal_mark;
    if (!characters_open(&self->cells.text, input) ||
        !layout_find(&self->cells, column, &table->layout) ||
        !table_survey(&self->cells, type_precision(element.type), table))
        return false;
    uint64_t count = table->rows * table->columns;
    struct shape shape = {2, {table->rows, table->columns}};
    if (table->rows == 1 || table->columns == 1)
        shape = shape_of_elements(count, element.lanes);
    self->reader = (struct reader){{element.type, shape, count}, .read = text_read};
    *reader = &self->reader;
    return true;
}

struct writer {
    struct sink *sink;
    char separator;
};

static bool write_rows(void *context, const struct chunk *chunk) {
    const struct writer *writer = context;
    const struct array *array = chunk->array;
    FILE *stream = writer->sink->stream;
    uint64_t columns = array->shape.rank > 1 ? array->shape.sizes[array->shape.rank - 1] : 1;
    for (size_t i = 0; i < chunk->count && !ferror(stream); i++) {
        char text[NUMBER_TEXT_SIZE];
        number_format(chunk->numbers + i * gpud_type_size(array->type), array->type, text);
        fputs(text, stream);
        fputc((chunk->first + i + 1) % columns ? writer->separator : '\n', stream);
    }
    return sink_is_intact(writer->sink);
}

static bool txt_save(struct sink *sink, struct reader *reader) {
    return reader_walk(reader, sink->activity, write_rows, &(struct writer){sink, ' '});
}

static bool csv_save(struct sink *sink, struct reader *reader) {
    return reader_walk(reader, sink->activity, write_rows, &(struct writer){sink, ','});
}

static bool tsv_save(struct sink *sink, struct reader *reader) {
    return reader_walk(reader, sink->activity, write_rows, &(struct writer){sink, '\t'});
}

#define TEXT_FORMAT .is_text = true, .has_parts = true, .open = text_open
const struct format format_txt = {"txt", TEXT_FORMAT, .save = txt_save};
const struct format format_csv = {"csv", TEXT_FORMAT, .save = csv_save};
const struct format format_tsv = {"tsv", TEXT_FORMAT, .save = tsv_save};
