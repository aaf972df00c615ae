#include "formats/record.h"

#include "common/arena.h"
#include "common/failure.h"

#include <inttypes.h>
#include <string.h>

void swap_bytes(char *numbers, size_t size, size_t count) {
    for (; count; count--, numbers += size)
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            char byte = numbers[low];
            numbers[low] = numbers[high];
            numbers[high] = byte;
        }
}

static uint64_t round_up(uint64_t size, uint64_t alignment) {
    return alignment ? (size + alignment - 1) / alignment * alignment : size;
}

static void add_field(struct record *record, struct field field) {
    size_t count = record->field_count++;
    if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
        struct field *fields = arena_calloc(MAX(2 * count, 1), sizeof field);
        record->fields = count ? memcpy(fields, record->fields, count * sizeof field) : fields;
    }
    record->fields[count] = field;
}

bool record_append(struct record *record, const struct record *member, uint64_t count) {
    if (count > RECORD_MAX_SIZE || record->size + count * member->size > RECORD_MAX_SIZE)
        return false;
    record->is_padded |= member->is_padded;
    record->alignment = MAX(record->alignment, member->alignment);
    record->aligned_size = round_up(record->aligned_size, member->alignment);
    for (; count && member->size; count--) {
        for (size_t i = 0; i < member->field_count; i++) {
            struct field field = member->fields[i];
            field.offset += record->size;
            field.aligned_offset += record->aligned_size;
            add_field(record, field);
        }
        record->size += member->size;
        record->aligned_size += round_up(member->aligned_size, member->alignment);
    }
    return true;
}

/* The type of all its fields, or GPUD_TYPE_NONE if they differ or leave gaps. */
static gpud_type record_type(const struct record *record) {
    for (size_t i = 0; i < record->field_count; i++)
        if (record->fields[i].type != record->fields->type)
            return GPUD_TYPE_NONE;
    return record->is_padded ? GPUD_TYPE_NONE : record->fields->type;
}

struct record_reader {
    struct reader reader;
    struct reader *bytes;
    struct record record;
    bool spreads;
    char *stored, *current;
};

static bool load_record(struct record_reader *self, uint64_t index) {
    const struct record *record = &self->record;
    uint64_t batch = RECORD_MAX_SIZE / record->size, start = index * record->size;
    if (index % batch == 0 &&
        !self->bytes->read(self->bytes, self->stored, start,
                           MIN(batch * record->size, self->bytes->array.count - start)))
        return false;
    const char *from = self->stored + index % batch * record->size;
    for (size_t i = 0; i < record->field_count; i++) {
        const struct field *field = &record->fields[i];
        size_t size = gpud_type_size(field->type);
        char *to = self->current + (self->spreads ? field->aligned_offset : field->offset);
        memcpy(to, from + field->offset, size * field->count);
        if (field->is_big_endian)
            swap_bytes(to, size, field->count);
    }
    return true;
}

static bool read_records(struct reader *reader, void *to, uint64_t first, size_t count) {
    struct record_reader *self = (struct record_reader *)reader;
    uint64_t size = reader->record_size, unit = gpud_type_size(reader->array.type);
    for (uint64_t at = first * unit, end = at + count * unit; at < end;) {
        if (at % size == 0 && !load_record(self, at / size))
            return false;
        size_t part = MIN(size - at % size, end - at);
        to = mempcpy(to, self->current + at % size, part);
        at += part;
    }
    return true;
}

struct reader *record_reader(struct reader *bytes, const struct record *record,
                             uint64_t wanted_size) {
    struct record_reader *self = NEW(struct record_reader);
    bool spreads = !record->is_padded && record->size != wanted_size;
    uint64_t size = spreads ? round_up(record->aligned_size, record->alignment) : record->size;
    gpud_type type = record_type(record);
    struct array array = bytes->array;
    array.type = type ? type : GPUD_TYPE_U8;
    uint64_t lanes = array.shape.sizes[array.shape.rank - 1] = size / gpud_type_size(array.type);
    array.count = array.count / record->size * lanes;
    *self = (struct record_reader){
        {array, type ? arena_printf("records of %s", gpud_type_name(type)) : "records",
         .record_size = size, .has_mixed_fields = !type, .read = read_records},
        bytes,
        *record,
        spreads,
        arena_calloc(RECORD_MAX_SIZE, 1),
        arena_calloc(size, 1)};
    return &self->reader;
}

/* Compares without regard to case, and as if "items[1].x" were "items.x". */
static bool has_name(const gpud_param *member, const char *name) {
    for (const char *at = member->name;; at++, name++) {
        while (*at == '[' && strchr(at, ']'))
            at = strchr(at, ']') + 1;
        if (!*at || strncasecmp(at, name, 1) != 0)
            return !*at && !*name;
    }
}

/* Checks one number of a record, and adds its size to what is `filled` of the struct's field. A
 * name need not be the struct's, but one that the struct has elsewhere shows a wrong order. */
static bool check_number(const char *name, gpud_type type, uint64_t offset,
                         const gpud_param *const *fields, size_t count, uint64_t *filled) {
    const gpud_param *there = NULL, *namesake = NULL;
    for (size_t i = 0; i < count; i++) {
        namesake = !namesake && has_name(fields[i], name) ? fields[i] : namesake;
        if (offset >= fields[i]->offset && offset - fields[i]->offset < fields[i]->size) {
            there = fields[i];
            filled[i] += gpud_type_size(type);
        }
    }
    if (namesake && !(there && has_name(there, name)))
        return fail("their field '%s' is at byte %" PRIu64 ", and the struct's at byte %" PRIu64,
                    name, offset, namesake->offset);
    if (!there)
        return fail("the struct has nothing for their field '%s', at byte %" PRIu64, name, offset);
    /* A union or a pointer takes any numbers. */
    return there->kind != GPUD_PARAM_SCALAR ||
           (there->type == type && (offset - there->offset) % gpud_type_size(type) == 0) ||
           fail("their field '%s' is %s at byte %" PRIu64
                ", and the struct's '%s' is %s at byte %" PRIu64,
                name, gpud_type_name(type), offset, there->name, gpud_type_name(there->type),
                there->offset);
}

bool record_check(const struct reader *reader, gpud_type converted, const gpud_param *const *fields,
                  size_t count) {
    const struct record_reader *self = (const struct record_reader *)reader;
    uint64_t *filled = arena_calloc(count, sizeof *filled), end = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < self->record.field_count; i++) {
        const struct field *field = &self->record.fields[i];
        gpud_type type = converted ? converted : field->type;
        if (!converted)
            end = self->spreads ? field->aligned_offset : field->offset;
        for (uint64_t part = 0; ok && part < field->count; part++, end += gpud_type_size(type))
            ok = check_number(field->name, type, end, fields, count, filled);
    }
    for (size_t i = 0; ok && i < count; i++)
        if (fields[i]->kind == GPUD_PARAM_SCALAR && filled[i] < fields[i]->size)
            ok = fail("they do not fill the struct's field '%s'", fields[i]->name);
    if (!ok)
        failure_append("; give the dtype the struct's fields, with their types and in their order");
    return ok;
}
