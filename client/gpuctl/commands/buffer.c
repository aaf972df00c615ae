/* Buffers that stay on the device between commands. Their data takes the way of a launch's, through
 * an argument that stands for no parameter. */
#include "commands/command.h"
#include "common/connection.h"
#include "common/failure.h"
#include "common/json_output.h"
#include "common/names.h"
#include "common/number.h"
#include "common/output.h"
#include "formats/label.h"
#include "formats/text/text.h"
#include "launch/arg_data.h"
#include "launch/results.h"
#include "launch/shared_buffer.h"

#include <inttypes.h>
#include <string.h>

#define PUT_OPTIONS                                                                                \
    "--replace --read-only --seed --decimal --delimiter --header --row-labels --empty-rows "       \
    "--encoding"
#define GET_OPTIONS "--type"
#define ADMIN_OPTIONS "--all-users --id"
#define PLACE_OPTIONS "--device --context --isolate"

static bool replace, read_only, all_users;
static uint64_t seed, share_id;
static gpud_type unlabelled_type;

static bool take_type(const struct option_spec *option, const char *value) {
    gpud_type type = *(gpud_type *)option->target = type_from_name(value);
    return type ||
           fail_usage("%s takes a type such as u8, i32 or f32, not '%s'", option->name, value);
}

static const struct option_spec buffer_options[] = {
    {"--replace", NULL, "put: take the name over if it is in use", option_take_flag, &replace},
    {"--read-only", NULL, "put: nobody can write it", option_take_flag, &read_only},
    {"--seed", "N", "put: picks the numbers of rand:; 0 by default", option_take_count, &seed},
    {"--type", "TYPE", "get: what a buffer holds whose label does not say; u8 by default",
     take_type, &unlabelled_type, "bool i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64"},
    {"--all-users", NULL, "ls: everyone's, for an admin", option_take_flag, &all_users},
    {"--id", "ID", "rm: in place of NAME, one from ls; an admin can remove anyone's",
     option_take_positive, &share_id},
    {0}};

/* Like a `void *` for what is put, and like a pointer to bytes for what is fetched. */
static struct bound_arg lone_arg(const struct value *values, size_t count, uint64_t element_size) {
    gpud_param *param = NEW(gpud_param);
    *param = (gpud_param){
        .kind = GPUD_PARAM_POINTER, .size = sizeof(uint64_t), .element_size = element_size};
    return (struct bound_arg){.param = param,
                              .bytes = arena_calloc(param->size, 1),
                              .values = values,
                              .value_count = count};
}

static bool parse_contents(const char *word, struct argument *argument) {
    if (!argument_parse(word, argument))
        return false;
    if (!argument_resolve(argument, &(struct scope){0}, &(struct string_list){0}))
        return fail_within("argument '%s': ", word);
    const struct value *value = argument->values;
    if (argument->name || value->kind == VALUE_NULL || value->kind == VALUE_SHARED)
        return fail_usage("a buffer is filled from numbers, @FILE, zeros:N, range:N or rand:N, not "
                          "from '%s'",
                          word);
    const struct format *format = value->file.format;
    return value->type || (value->kind == VALUE_FILE && (!format || format->states_type)) ||
           fail_usage("'%s' names no number type; write one, as in f32:%s", word, word);
}

/* The old buffer goes only now that the new one is whole. */
static bool publish(gpud_connection *connection, gpud_buffer buffer, const char *name,
                    const struct array *array) {
    uint64_t flags = read_only ? GPUD_SHARE_READ_ONLY : 0;
    gpud_status status = shared_buffer_publish(connection, buffer, name, array, flags);
    while (status == GPUD_EXISTS && replace) {
        status = gpud_unpublish(connection, name);
        if (status == GPUD_OK || status == GPUD_NOT_FOUND)
            status = shared_buffer_publish(connection, buffer, name, array, flags);
    }
    if (!succeeds(status) && status == GPUD_EXISTS)
        failure_append("; add --replace to take its place");
    return status == GPUD_OK;
}

static bool put(const char *name, const char *word) {
    struct argument argument;
    if (!shared_buffer_check_name(name) || !parse_contents(word, &argument))
        return false;
    struct bound_arg arg = lone_arg(argument.values, argument.value_count, 0);
    /* Only the allocation can add the guard bytes that a later launch looks at. */
    connection_settings.flags |= GPUD_CONNECT_CHECK;
    SCOPED_CONNECTION(connection);
    if (!arg_data_open(&arg, NULL, (struct random_source){seed, 0}) ||
        !connection_open(&connection) || !arg_data_upload(connection, &arg))
        return false;
    const struct array *array = &arg.reader->array;
    if (!publish(connection, arg.buffer, name, array))
        return false;
    if (json_output_enabled) {
        json_output_add("name", json_from_text(name));
        json_output_add("label", json_from_text(label_from_array(array)));
        json_output_add("size", json_from_count(array->count * gpud_type_size(array->type)));
    }
    return true;
}

static bool get(const char *name, const char *path) {
    struct value value = {VALUE_SHARED, unlabelled_type, arena_printf("'%s'", name),
                          .shared_name = name};
    struct bound_arg arg = lone_arg(&value, 1, 1);
    SCOPED_CONNECTION(connection);
    return results_plan_one(name, &arg, path) && connection_open(&connection) &&
           arg_data_open(&arg, connection, (struct random_source){0}) && results_write(connection);
}

static const char *share_kind(const gpud_share *share) {
    if (share->flags & GPUD_SHARE_EVENT)
        return "event";
    if (share->flags & GPUD_SHARE_READ_ONLY && !json_output_enabled)
        return "read-only";
    return share->flags & GPUD_SHARE_HOST ? "host" : "device";
}

static void output_shares_json(const gpud_share_list_info *list) {
    json_t *shares = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const gpud_share *share = list->shares[i];
        json_t *json = json_object();
        json_object_set_new(json, "name", json_from_text(share->name));
        json_object_set_new(json, "device", json_from_text(share->device));
        json_object_set_new(json, "context", json_from_text(share->context));
        json_object_set_new(json, "kind", json_from_text(share_kind(share)));
        json_object_set_new(json, "size", json_from_count(share->size));
        json_object_set_new(json, "persistent", json_boolean(share->flags & GPUD_SHARE_PERSISTENT));
        json_object_set_new(json, "read_only", json_boolean(share->flags & GPUD_SHARE_READ_ONLY));
        json_object_set_new(json, "label", json_from_text(share->label));
        json_object_set_new(json, "id", json_from_count(share->id));
        json_object_set_new(json, "uid", json_from_count(share->uid));
        json_object_set_new(json, "user", json_from_text(name_of_user(share->uid)));
        json_object_set_new(json, "container",
                            json_from_text(*share->container ? share->container : NULL));
        json_array_append_new(shares, json);
    }
    json_output_add("buffers", shares);
}

static void print_shares(const gpud_share_list_info *list) {
    static const char *const titles[] = {"NAME",       "DEVICE", "CONTEXT", "KIND",      "SIZE",
                                         "PERSISTENT", "ID",     "USER",    "CONTAINER", "LABEL"};
    struct string_list cells = {0};
    for (size_t i = 0; i < list->count; i++) {
        const gpud_share *share = list->shares[i];
        string_list_add(&cells, share->name);
        string_list_add(&cells, share->device);
        string_list_add(&cells, share->context);
        string_list_add(&cells, share_kind(share));
        string_list_add(&cells, number_size_text(share->size));
        string_list_add(&cells, share->flags & GPUD_SHARE_PERSISTENT ? "yes" : "no");
        string_list_add(&cells, arena_printf("%" PRIu64, share->id));
        string_list_add(&cells, name_of_user(share->uid));
        string_list_add(&cells, name_or_dash(share->container));
        string_list_add(&cells, share->label);
    }
    output_table(titles, COUNT_OF(titles), &cells);
}

static gpud_status list_shares(const gpud_connect_options *options, void *list) {
    return (all_users ? gpud_share_list_all : gpud_share_list)(options, list);
}

static bool list_all(void) {
    SCOPED_INFO(gpud_share_list_info, list);
    if (!connection_ask(list_shares, &list))
        return false;
    (json_output_enabled ? output_shares_json : print_shares)(list);
    return true;
}

static bool remove_name(const char *name) {
    SCOPED_CONNECTION(connection);
    if (!connection_open(&connection) || !succeeds(gpud_unpublish(connection, name)))
        return false;
    if (json_output_enabled)
        json_output_add("removed", json_from_text(name));
    return true;
}

static gpud_status request_removal(const gpud_connect_options *options, void *id) {
    return gpud_share_remove(options, *(uint64_t *)id);
}

static bool remove_id(void) {
    if (!connection_ask(request_removal, &share_id))
        return false;
    if (json_output_enabled)
        json_output_add("removed", json_from_count(share_id));
    return true;
}

static bool run(const struct string_list *operands) {
    const char *const *args = operands->items;
    size_t count = operands->count;
    if (strcmp(args[0], "put") == 0 && count == 3)
        return option_refuse("buffer put", GET_OPTIONS " " ADMIN_OPTIONS) && put(args[1], args[2]);
    if (strcmp(args[0], "get") == 0 && count >= 2)
        return option_refuse("buffer get", PUT_OPTIONS " " ADMIN_OPTIONS) &&
               get(args[1], count == 3 ? args[2] : NULL);
    if (strcmp(args[0], "ls") == 0 && count == 1)
        return option_refuse("buffer ls", PUT_OPTIONS " " GET_OPTIONS " --id " PLACE_OPTIONS) &&
               list_all();
    if (strcmp(args[0], "rm") == 0 && count == 2)
        return option_refuse("buffer rm", PUT_OPTIONS " " GET_OPTIONS " " ADMIN_OPTIONS) &&
               remove_name(args[1]);
    if (strcmp(args[0], "rm") == 0 && count == 1 && share_id)
        return option_refuse("buffer rm --id",
                             PUT_OPTIONS " " GET_OPTIONS " --all-users " PLACE_OPTIONS) &&
               remove_id();
    return fail_usage("buffer needs %s", command_buffer.operands);
}

const struct command command_buffer = {
    .name = "buffer",
    .operands = "{put NAME VALUE | get NAME [FILE] | ls | rm NAME | rm --id ID}",
    .min_operands = 1,
    .max_operands = 3,
    .summary = "Keep named buffers on the device, for launches and other programs",
    .details =
        "  put    makes one from @x.npy, or with a type: f32:@x.csv, i32:1,2,3, f32:rand:64x64\n"
        "  get    prints one, or saves it as .npy, .bin, .txt, .csv, .tsv or .png\n"
        "  ls     lists what is published in all your contexts\n"
        "  rm     frees the name, and the memory once nobody holds it\n"
        "\nExample:\n"
        "  gpuctl buffer put y f32:zeros:8\n"
        "  gpuctl launch saxpy.hip --threads 8 n=8 a=2.5 x=range:8 y=shared:y\n"
        "  gpuctl buffer get y y.npy\n",
    .options = (const struct option_spec *const[]){buffer_options, text_options, NULL},
    .scope = SCOPE_CONTEXT,
    .run = run,
};
