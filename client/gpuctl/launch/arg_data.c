/* Data passes through up to three types: the one that a file states, the one that TYPE: names, and
 * the parameter's. Only TYPE: allows the first and the last to differ. */
#include "launch/arg_data.h"

#include "common/arena.h"
#include "common/connection.h"
#include "common/failure.h"
#include "common/number.h"
#include "common/output.h"
#include "formats/label.h"
#include "formats/record.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static void introduce(const struct bound_arg *arg) {
    if (arg->name)
        failure_prefix("%s is '%s', but ", bound_arg_label(arg), arg->param->type_name);
}

/* Completes "parameter 3 'x' is 'float *', but ". */
#define fail_arg(arg, ...) (failure_set(EXIT_FAILED, __VA_ARGS__), introduce(arg), false)

bool fail_within_arg(const struct bound_arg *arg) {
    return arg->name && fail_within("%s (%s): ", bound_arg_label(arg), arg->param->type_name);
}

static bool fail_untyped(const struct bound_arg *arg) {
    const struct value *value = arg->values;
    if (!arg->name)
        return fail("%s names no number type; write one, as in f32:%s", value->text, value->text);
    return fail_arg(arg,
                    "neither that nor the value names a number type; write one, as in "
                    "%s=f32:%s%s",
                    arg->name, value->text, arg->value_count > 1 ? ",..." : "");
}

/* How many numbers of the type make one of the things that the parameter points to. */
static uint64_t lanes_of(const gpud_param *param, gpud_type type) {
    uint64_t size = gpud_type_size(param->type ? param->type : type);
    bool divides = size && param->element_size && param->element_size % size == 0;
    return divides ? param->element_size / size : 1;
}

/* What a value's numbers are, if it does not say: a struct of mixed fields is its bytes. */
static struct element element_of(const struct bound_arg *arg, bool may_be_bytes) {
    const gpud_param *param = arg->param;
    gpud_type type = arg->values->type ? arg->values->type : param->type;
    if (!type && may_be_bytes && param->element_size)
        type = GPUD_TYPE_U8;
    return (struct element){type, lanes_of(param, type)};
}

static bool store_number(const struct value *value, gpud_type type, void *to) {
    char number[NUMBER_MAX_SIZE];
    gpud_type written_type = value->type ? value->type : type;
    return number_parse(value->text, written_type, number) &&
           succeeds(gpud_convert(to, type, number, written_type, 1));
}

static bool open_list(struct bound_arg *arg) {
    gpud_type type = arg->param->type ? arg->param->type : arg->values->type;
    if (!type)
        return fail_untyped(arg);
    size_t count = arg->value_count, size = gpud_type_size(type);
    struct array array = {type, shape_of_elements(count, lanes_of(arg->param, type)), count};
    char *numbers = arena_calloc(count, size);
    for (size_t i = 0; i < count; i++) {
        const struct value *value = &arg->values[i];
        if (value->kind != VALUE_NUMBER)
            return fail_arg(arg, "'%s' cannot be part of a list of numbers", value->text);
        if (!arg->param->type && value->type != type)
            return fail_arg(arg, "its list mixes types; put such data in a .bin file");
        if (!store_number(value, type, numbers + i * size))
            return fail_within_arg(arg);
    }
    arg->reader = reader_from_memory(&array, numbers);
    return true;
}

static bool open_generated(struct bound_arg *arg, struct random_source random) {
    const struct value *value = arg->values;
    struct element element = element_of(arg, generator_is_typeless(value->generator));
    if (!element.type)
        return fail_untyped(arg);
    if (arg->param->element_size % gpud_type_size(element.type) && !arg->param->type)
        return fail_arg(arg, "%s values do not fill its %" PRIu64 "-byte elements",
                        gpud_type_name(element.type), arg->param->element_size);
    struct array array = {element.type, *value->shape};
    if (element.lanes > 1)
        array.shape.sizes[array.shape.rank++] = element.lanes;
    if (!array_measure(&array))
        return fail_within_arg(arg);
    arg->reader = generator_open(value->generator, &array, arg->param->type, random);
    return true;
}

static bool file_fits(const struct reader *file, const gpud_param *param) {
    if (!file->stored_type)
        return true;
    if (!param->type)
        return !file->is_rounded;
    return file->array.type == param->type && !file->is_rounded &&
           (!file->array.is_complex || lanes_of(param, param->type) % 2 == 0);
}

/* Where the daemon cannot list a struct's fields, it still tells its size, and its number type if
 * it has but one. */
static bool check_records(const struct bound_arg *arg, const struct reader *file) {
    const gpud_param *param = arg->param;
    const char *path = arg->values->file.path;
    size_t count = param->element_field_count;
    gpud_type converted = param->type ? param->type : arg->values->type;
    if (count && !record_check(file, file->has_mixed_fields ? GPUD_TYPE_NONE : converted,
                               param->element_fields, count))
        return fail_within("the records of %s do not match: ", path) || fail_within_arg(arg);
    if (!count && !param->type && param->element_size)
        output_note_once(arena_printf("the fields of %s are not known, so those of %s are not "
                                      "checked against them",
                                      bound_arg_label(arg), path));
    if (file->has_mixed_fields && (param->type || arg->values->type))
        return fail_arg(arg,
                        "%s holds records with several types or with gaps, which only such a "
                        "struct takes; save one field, or give all one type with astype()",
                        path);
    if (arg->values->type || !arg->is_buffer || !param->element_size)
        return true;
    if (!file->has_mixed_fields && !param->type && !count)
        return fail_arg(arg, "%s holds %s alone; give its fields the struct's types", path,
                        file->stored_type);
    return file->record_size == param->element_size ||
           (param->type &&
            (param->type != file->array.type || lanes_of(param, param->type) == 1)) ||
           fail_arg(arg,
                    "a record of %s takes %" PRIu64 " bytes and the struct %" PRIu64
                    "; give it the struct's fields, in their order",
                    path, file->record_size, param->element_size);
}

static bool open_file(struct bound_arg *arg) {
    const struct value *value = arg->values;
    const struct format *format;
    if (!file_format(&value->file, &format))
        return fail_within_arg(arg);
    struct element element = element_of(arg, !format->is_text);
    if (!element.type && !format->states_type)
        return fail_untyped(arg);
    struct reader *file;
    if (!file_open(&value->file, element, &file))
        return fail_within_arg(arg);
    if (file->record_size && !check_records(arg, file))
        return false;
    if (!value->type && !file_fits(file, arg->param))
        return fail_arg(arg, "%s holds %s; write %s%s:%s to convert it", value->text + strlen("@"),
                        file->stored_type, arg->name ? arena_printf("%s=", arg->name) : "",
                        gpud_type_name(arg->param->type ? arg->param->type : file->array.type),
                        value->text);
    arg->reader = value->type ? reader_convert(file, value->type) : file;
    return true;
}

/* It is used in place, so its label, TYPE: and the parameter must agree where they name a type. */
static bool type_shared(struct bound_arg *arg, const gpud_buffer_info *info) {
    const struct value *value = arg->values;
    gpud_type labelled = label_type(info->label), held = labelled ? labelled : value->type;
    gpud_type wanted = value->type && value->type != held ? value->type : arg->param->type;
    if (held && wanted && held != wanted)
        return fail_arg(arg, "%s holds %s, not %s, and a shared buffer is never converted",
                        value->text, gpud_type_name(held), gpud_type_name(wanted));
    gpud_type type = held ? held : wanted;
    if (!type)
        type = GPUD_TYPE_U8;
    if (info->size % gpud_type_size(type))
        return fail_arg(arg, "%s has %" PRIu64 " bytes, which is no whole number of %s values",
                        value->text, info->size, gpud_type_name(type));
    arg->reader = NEW(struct reader);
    arg->reader->array =
        label_to_array(info->label, info->size, (struct element){type, lanes_of(arg->param, type)});
    return true;
}

static bool open_shared(struct bound_arg *arg, gpud_connection *connection) {
    if (!arg->is_buffer)
        return fail_arg(arg, "shared: is for pointers");
    SCOPED_INFO(gpud_buffer_info, info);
    if (!succeeds(gpud_buffer_open(connection, arg->values->shared_name, &arg->buffer)) ||
        !succeeds(gpud_buffer_describe(connection, arg->buffer, &info)))
        return fail_within_arg(arg);
    return type_shared(arg, info);
}

static bool check_size(const struct bound_arg *arg) {
    const gpud_param *param = arg->param;
    const struct array *array = &arg->reader->array;
    const char *given = arg->value_count > 1 ? "the list" : arg->values->text;
    uint64_t size = gpud_type_size(array->type), bytes = array->count * size;
    /* A table is often declared with room to spare. */
    bool is_start_of_table = arg->is_variable && param->count > 1 && bytes && bytes < param->size;
    if (is_start_of_table)
        output_note_once(arena_printf("%s gets %" PRIu64 " of its %" PRIu64
                                      " values; the rest stay as they are",
                                      bound_arg_label(arg), array->count, param->count));
    else if (!arg->is_buffer && bytes != param->size)
        return fail_arg(arg, "%s has %" PRIu64 " %s values where %.15g would fit", given,
                        array->count, gpud_type_name(array->type),
                        (double)param->size / (double)size);
    if (arg->is_buffer && param->element_size && bytes % param->element_size)
        return fail_arg(arg,
                        "%s has %" PRIu64 " %s values, which make no whole number of its %" PRIu64
                        "-byte elements",
                        given, array->count, gpud_type_name(array->type), param->element_size);
    return true;
}

/* Where only a size is known, the value tells: all but a single number is meant for a pointer. */
static bool takes_buffer(const struct bound_arg *arg) {
    const gpud_param *param = arg->param;
    if (param->kind != GPUD_PARAM_OPAQUE)
        return param->kind == GPUD_PARAM_POINTER;
    bool is_number = arg->value_count == 1 && arg->values->kind == VALUE_NUMBER;
    bool is_known_type = !isdigit((unsigned char)*param->type_name); /* a union, not "8 bytes" */
    return param->size == sizeof(uint64_t) && !is_known_type && !is_number;
}

bool arg_data_open(struct bound_arg *arg, gpud_connection *connection,
                   struct random_source random) {
    const gpud_param *param = arg->param;
    enum value_kind kind = arg->value_count > 1 ? VALUE_NUMBER : arg->values->kind;
    arg->is_buffer = takes_buffer(arg);

    bool opened = false;
    switch (kind) {
    case VALUE_NULL:
        return arg->is_buffer || fail_arg(arg, "null is for pointers");
    case VALUE_NUMBER:
    case VALUE_EXPRESSION:
        opened = open_list(arg);
        break;
    case VALUE_FILE:
        opened = open_file(arg);
        break;
    case VALUE_GENERATED:
        opened = open_generated(arg, random);
        break;
    case VALUE_SHARED:
        opened = open_shared(arg, connection);
        break;
    }
    if (opened && param->type)
        arg->reader = reader_convert(arg->reader, param->type);
    return opened && check_size(arg);
}

struct array arg_data_array(const struct bound_arg *arg) {
    const gpud_param *param = arg->param;
    const struct array *given = arg->reader ? &arg->reader->array : NULL;
    if (given && (arg->is_buffer || given->count * gpud_type_size(given->type) == param->size))
        return *given;
    gpud_type type = param->type ? param->type : GPUD_TYPE_U8;
    uint64_t count = param->size / gpud_type_size(type);
    return (struct array){type, shape_of_elements(count, 1), count};
}

struct upload {
    gpud_connection *connection;
    const struct bound_arg *arg;
};

static bool store_in_place(const struct upload *upload, uint64_t offset, const void *data,
                           size_t size) {
    const struct bound_arg *arg = upload->arg;
    if (arg->is_variable)
        return succeeds(gpud_write(upload->connection, arg->location.buffer,
                                   arg->location.offset + offset, data, size));
    memcpy(arg->bytes + offset, data, size);
    return true;
}

static bool upload_chunk(void *context, const struct chunk *chunk) {
    const struct upload *upload = context;
    size_t size = gpud_type_size(chunk->array->type);
    if (!upload->arg->is_buffer)
        return store_in_place(upload, chunk->first * size, chunk->numbers, chunk->count * size);
    gpud_ref to = bound_arg_data(upload->arg);
    return succeeds(gpud_write(upload->connection, to.buffer, to.offset + chunk->first * size,
                               chunk->numbers, chunk->count * size));
}

static bool provide_buffer(gpud_connection *connection, struct bound_arg *arg, uint64_t *address) {
    const struct array *array = &arg->reader->array;
    uint64_t size = array->count * gpud_type_size(array->type);
    return (arg->buffer || succeeds(gpud_alloc(connection, size, &arg->buffer))) &&
           succeeds(gpud_buffer_address(connection, bound_arg_data(arg), address));
}

bool arg_data_upload(gpud_connection *connection, struct bound_arg *arg) {
    struct upload upload = {connection, arg};
    if (arg->is_buffer) {
        uint64_t address = 0;
        if ((arg->reader && !provide_buffer(connection, arg, &address)) ||
            !store_in_place(&upload, 0, &address, sizeof address))
            return false;
        /* A new buffer holds zeros already, and a shared one its data. */
        if (!arg->reader || !arg->reader->read)
            return true;
    }
    return reader_walk(arg->reader, arg->values->text, upload_chunk, &upload);
}

struct download {
    struct reader reader;
    gpud_connection *connection;
    gpud_ref from;
};

static bool download_read(struct reader *reader, void *to, uint64_t first, size_t count) {
    const struct download *download = (struct download *)reader;
    size_t size = gpud_type_size(reader->array.type);
    return succeeds(gpud_read(download->connection, to, download->from.buffer,
                              download->from.offset + first * size, count * size));
}

struct reader *buffer_reader(gpud_connection *connection, gpud_ref from,
                             const struct array *array) {
    struct download *download = NEW(struct download);
    *download = (struct download){{*array, .read = download_read}, connection, from};
    return &download->reader;
}

struct reader *arg_data_reader(gpud_connection *connection, const struct bound_arg *arg) {
    struct array array = arg_data_array(arg);
    return buffer_reader(connection, arg->is_buffer ? bound_arg_data(arg) : arg->location, &array);
}
