#include "launch/results.h"

#include "common/failure.h"
#include "common/number.h"
#include "common/output.h"
#include "common/report.h"
#include "common/staged_file.h"
#include "launch/transfer.h"

#include <string.h>

struct result {
    const char *name;
    const struct slot *slot;
    const struct format *format;
    const char *path; /* NULL for stdout */
    struct staged_file *file;
    FILE *stream;
    struct result *next;
};

static struct result *saves, *prints;

static bool append(struct result **list, struct result result) {
    while (*list)
        list = &(*list)->next;
    *list = NEW(struct result);
    **list = result;
    return true;
}

static bool take_save(const struct option *option, const char *value) {
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        return fail_usage("--save takes NAME=FILE, such as y=out.npy, not '%s'", value);
    struct result save = {.name = text_copy(value, (size_t)(equals - value)), .path = equals + 1};
    if (*save.path == '@') /* as an input is written */
        save.path++;
    return format_for_writing(save.path, &save.format) && append(option->target, save);
}

static bool take_print(const struct option *option, const char *value) {
    for (const struct result *print = prints; print; print = print->next)
        if (strcmp(print->name, value) == 0)
            return fail_usage("--print %s is given twice", value);
    return append(option->target,
                  (struct result){.name = value, .format = &format_txt, .stream = stdout});
}

const struct option result_options[] = {
    {"--save", "NAME=FILE", "save a buffer afterwards, as .npy, .bin, .txt or .csv", take_save,
     &saves},
    {"--print", "NAME", "write a buffer's values to stdout afterwards", take_print, &prints},
    {0}};

static bool find_buffer(struct result *result, const struct binding *binding) {
    struct slot_range range;
    if (!binding_find(binding, result->name, &range))
        return false;
    const struct slot *slot = result->slot = range.first;
    if (range.count > 1)
        return fail("'%s' is a struct; name a pointer in it, as %s.FIELD", result->name,
                    result->name);
    if (!slot->is_buffer)
        return fail("%s is '%s', and only a pointer brings results back", slot_label(slot),
                    slot->param->type_name);
    return slot->reader || fail("%s is null, so it holds no results", slot_label(slot));
}

static bool plan_file(struct result *save, const struct words *input_paths) {
    if (!staged_file_plan(save->path, &save->file))
        return false;
    for (size_t i = 0; i < input_paths->count; i++)
        if (staged_file_replaces(save->file, input_paths->items[i]))
            return fail("that would overwrite the input %s; choose another file",
                        input_paths->items[i]);
    for (const struct result *earlier = saves; earlier != save; earlier = earlier->next)
        if (staged_file_replaces(save->file, earlier->path))
            return fail("'%s' is saved to the same file; choose another", earlier->name);
    return true;
}

bool results_plan(const struct binding *binding, const struct words *input_paths) {
    for (struct result *save = saves; save; save = save->next)
        if (!find_buffer(save, binding) || !plan_file(save, input_paths))
            return fail_within("--save %s=%s: ", save->name, save->path);
    for (struct result *print = prints; print; print = print->next)
        if (!find_buffer(print, binding))
            return fail_within("--print %s: ", print->name);
    return true;
}

bool results_plan_one(const char *name, const struct slot *slot, const char *path) {
    if (!path)
        return append(&prints, (struct result){name, slot, &format_txt, .stream = stdout});
    struct result save = {name, slot, .path = path + (*path == '@')};
    return format_for_writing(save.path, &save.format) && staged_file_plan(save.path, &save.file) &&
           append(&saves, save);
}

bool results_use_stdout(void) {
    return prints != NULL;
}

static bool write_chunk(void *context, const struct array *array, const void *numbers,
                        uint64_t first, size_t count) {
    const struct result *result = context;
    result->format->write(result->stream, array, numbers, first, count);
    return !ferror(result->stream) ||
           fail_errno("cannot write %s", result->path ? result->path : "to stdout");
}

static bool write_result(gpud_connection *connection, struct result *result) {
    if (result->format->write_header)
        result->format->write_header(result->stream, &result->slot->reader->array);
    return transfer_download(connection, result->slot, write_chunk, result);
}

static bool report_chunk(void *context, const struct array *array, const void *numbers,
                         uint64_t first, size_t count) {
    (void)context, (void)first;
    for (size_t i = 0; i < count; i++) {
        char text[NUMBER_TEXT_SIZE], quoted[NUMBER_TEXT_SIZE + 2];
        const char *number = (const char *)numbers + i * gpud_type_size(array->type);
        bool is_finite = number_format(number, array->type, text);
        if (!is_finite) /* JSON has no such numbers */
            snprintf(quoted, sizeof quoted, "\"%s\"", text);
        report_add_element(is_finite ? text : quoted);
    }
    return output_flush();
}

static void report_open_result(const struct result *result) {
    const struct array *array = &result->slot->reader->array;
    json_t *shape = json_array();
    for (size_t axis = 0; axis < array->shape.rank; axis++)
        json_array_append_new(shape, report_count(array->shape.sizes[axis]));
    report_open_object(result->path ? result->path : result->name);
    report_add("name", report_text(result->name));
    report_add("type", report_text(gpud_type_name(array->type)));
    report_add("shape", shape);
}

static bool report_prints(gpud_connection *connection) {
    report_open_object("printed");
    for (const struct result *print = prints; print; print = print->next) {
        report_open_result(print);
        report_open_array("values");
        if (!transfer_download(connection, print->slot, report_chunk, NULL))
            return false;
        report_close();
        report_close();
    }
    report_close();
    return true;
}

static void report_saves(void) {
    report_open_object("saved");
    for (const struct result *save = saves; save; save = save->next) {
        report_open_result(save);
        report_close();
    }
    report_close();
}

static bool write_prints(gpud_connection *connection) {
    for (struct result *print = prints; print; print = print->next)
        if (!write_result(connection, print))
            return false;
    return true;
}

bool results_deliver(gpud_connection *connection) {
    for (struct result *save = saves; save; save = save->next)
        if (!staged_file_open(save->file, &save->stream) || !write_result(connection, save) ||
            !staged_file_close(save->file))
            return false;
    if (!(report_wanted ? report_prints : write_prints)(connection) || !output_flush() ||
        !staged_files_commit())
        return false;
    if (report_wanted)
        report_saves();
    return true;
}
