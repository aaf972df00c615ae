#include "launch/shared_buffer.h"

#include "common/connection.h"
#include "common/failure.h"
#include "formats/label.h"
#include "launch/arg_data.h"

#include <inttypes.h>
#include <string.h>

gpud_status shared_buffer_publish(gpud_connection *connection, gpud_buffer buffer, const char *name,
                                  const struct array *array, uint64_t flags) {
    gpud_publish_options options = {sizeof options, GPUD_SHARE_PERSISTENT | flags,
                                    label_from_array(array)};
    return gpud_publish(connection, buffer, name, &options);
}

bool shared_buffer_check_name(const char *name) {
    if (!*name)
        return fail_usage("shared: takes a published buffer's name");
    return !strchr(name, ',') ||
           fail_usage("a comma would end '%s' in shared:NAME; choose another name", name);
}

/* The kernel's own connection may be isolated, where nothing can be kept. This one also
 * gives a new buffer the daemon's guards, which a later launch looks at. */
static bool connect_aside(struct data *data) {
    if (data->side_connection)
        return true;
    gpud_connect_options options = {.struct_size = sizeof options,
                                    .device = data->device,
                                    .context = connection_settings.context,
                                    .flags = GPUD_CONNECT_CHECK};
    return connection_open_with(options, &data->side_connection);
}

bool shared_buffer_open_reference(struct data *data, const char *name, gpud_type type,
                                  struct reader **reader) {
    gpud_buffer buffer;
    SCOPED_INFO(gpud_buffer_info, info);
    if (!connect_aside(data) || !succeeds(gpud_buffer_open(data->side_connection, name, &buffer)) ||
        !succeeds(gpud_buffer_describe(data->side_connection, buffer, &info)))
        return false;
    if (label_type(info->label))
        type = label_type(info->label);
    if (info->size % gpud_type_size(type))
        return fail("it has %" PRIu64 " bytes, which is no whole number of %s values", info->size,
                    gpud_type_name(type));
    struct array array = label_to_array(info->label, info->size, (struct element){type, 1});
    *reader = buffer_reader(data->side_connection, gpud_at(buffer, 0), &array);
    return true;
}

bool shared_destination_plan(struct shared_destination *destination, struct data *data,
                             const struct array *array) {
    if (!connect_aside(data))
        return false;
    *destination = (struct shared_destination){destination->name, data->side_connection};
    gpud_status status =
        gpud_buffer_open(destination->connection, destination->name, &destination->buffer);
    destination->is_new = status == GPUD_NOT_FOUND;
    if (destination->is_new)
        return true;
    SCOPED_INFO(gpud_buffer_info, info);
    if (!succeeds(status) ||
        !succeeds(gpud_buffer_describe(destination->connection, destination->buffer, &info)))
        return false;
    /* Another context's is not this command's to overwrite. */
    destination->is_new = info->flags & GPUD_BUFFER_BORROWED;
    if (destination->is_new)
        return succeeds(gpud_free(destination->connection, destination->buffer));
    gpud_type type = label_type(info->label);
    return (info->size == array->count * gpud_type_size(array->type) &&
            (!type || type == array->type)) ||
           fail("the buffer of that name holds %s, and the result is %s; choose another name, or "
                "free this one with 'gpuctl buffer rm %s'",
                type ? info->label : arena_printf("%" PRIu64 " bytes", info->size),
                label_from_array(array), destination->name);
}

static bool write_chunk(void *context, const struct chunk *chunk) {
    const struct shared_destination *destination = context;
    size_t size = gpud_type_size(chunk->array->type);
    return succeeds(gpud_write(destination->connection, destination->buffer, chunk->first * size,
                               chunk->numbers, chunk->count * size));
}

static bool write_result(struct shared_destination destination, struct reader *result) {
    return reader_walk(result, destination.name, write_chunk, &destination);
}

bool shared_destination_prepare(struct shared_destination *destination, struct reader *result) {
    uint64_t size = result->array.count * gpud_type_size(result->array.type);
    return !destination->is_new ||
           (succeeds(gpud_alloc(destination->connection, size, &destination->buffer)) &&
            write_result(*destination, result));
}

bool shared_destination_commit(const struct shared_destination *destination,
                               struct reader *result) {
    if (!destination->is_new)
        return write_result(*destination, result);
    return succeeds(shared_buffer_publish(destination->connection, destination->buffer,
                                          destination->name, &result->array, 0));
}
