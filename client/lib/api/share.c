/* Buffers and events that are published under a name. */
#include "client/lib/api/buffer.h"
#include "client/lib/api/control.h"
#include "client/lib/api/info.h"

gpud_status gpud_publish(gpud_connection *connection, uint64_t buffer_or_event, const char *name,
                         const gpud_publish_options *options) {
    SCOPED_ERROR(error);
    gpud_publish_options known;
    if (!api_require(name, "name", &error) ||
        !api_read_options(&known, sizeof known, options, &error) ||
        !api_check_flags(known.flags, GPUD_SHARE_PERSISTENT | GPUD_SHARE_READ_ONLY, &error))
        return api_status(false, &error);
    struct publish_params params = {buffer_or_event, name, known.label,
                                    known.flags & GPUD_SHARE_PERSISTENT,
                                    known.flags & GPUD_SHARE_READ_ONLY};
    if (!connection_call(connection, (struct call){method_publish(), &params}, &error))
        return api_status(false, &error);
    connection->has_shared = true;
    return GPUD_OK;
}

gpud_status gpud_unpublish(gpud_connection *connection, const char *name) {
    SCOPED_ERROR(error);
    if (!api_require(name, "name", &error))
        return api_status(false, &error);
    struct unpublish_params params = {name};
    return connection_request(connection, method_unpublish(), &params, NULL);
}

gpud_status gpud_buffer_open(gpud_connection *connection, const char *name, gpud_buffer *buffer) {
    SCOPED_ERROR(error);
    wire_buffer reply = {0};
    struct buffer_open_params params = {.name = name};
    struct call call = {method_buffer_open(), &params, .result = &reply};
    gpud_buffer opened;
    void *mapping;
    if (!api_require(name, "name", &error) || !api_require(buffer, "buffer", &error) ||
        !connection_create(connection, call, &opened, &error) ||
        (reply.host && !buffer_map_or_free(connection, opened, &mapping, &error)))
        return api_status(false, &error);
    connection->has_shared = true;
    *buffer = opened;
    return GPUD_OK;
}

gpud_status gpud_event_open(gpud_connection *connection, const char *name, gpud_event *event) {
    SCOPED_ERROR(error);
    struct event_open_params params = {.name = name};
    struct call call = {method_event_open(), &params};
    bool ok = api_require(name, "name", &error) && api_require(event, "event", &error) &&
              connection_create(connection, call, event, &error);
    if (ok)
        connection->has_shared = true;
    return api_status(ok, &error);
}

static gpud_share share_from_wire(const wire_share *share) {
    uint64_t flags = (share->persistent ? GPUD_SHARE_PERSISTENT : 0U) |
                     (share->host ? GPUD_SHARE_HOST : 0U) | (share->event ? GPUD_SHARE_EVENT : 0U) |
                     (share->read_only ? GPUD_SHARE_READ_ONLY : 0U);
    return (gpud_share){share->name,    share->label, share->device,
                        share->context, share->size,  flags,
                        share->id,      share->uid,   info_text(share->container)};
}

static bool list_shares(const gpud_connect_options *options, bool all_users, struct info *info,
                        struct error *error) {
    wire_share_list list = {0};
    struct shares_params params = {all_users};
    struct call call = {method_shares(), &params, .result = &list, .zone = info->zone};
    if (!control_call(options, call, error))
        return false;

    size_t count = list.shares.count;
    gpud_share *shares = zone_allocate(info->zone, count, sizeof *shares);
    const gpud_share **pointers = zone_allocate(info->zone, count, sizeof(void *));
    if (!shares || !pointers)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        shares[i] = share_from_wire(&list.shares.items[i]);
        pointers[i] = &shares[i];
    }
    *(gpud_share_list_info *)info->value = (gpud_share_list_info){count, pointers};
    return true;
}

static gpud_status share_list(const gpud_connect_options *options, bool all_users,
                              const gpud_share_list_info **list) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(list, "list", &error) || !info_create(&result, sizeof **list, &error) ||
        !list_shares(options, all_users, &result, &error))
        return api_status(false, &error);
    *list = info_take(&result);
    return GPUD_OK;
}

gpud_status gpud_share_list(const gpud_connect_options *options,
                            const gpud_share_list_info **list) {
    return share_list(options, false, list);
}

gpud_status gpud_share_list_all(const gpud_connect_options *options,
                                const gpud_share_list_info **list) {
    return share_list(options, true, list);
}

gpud_status gpud_share_remove(const gpud_connect_options *options, uint64_t id) {
    SCOPED_ERROR(error);
    struct remove_share_params params = {id};
    struct call call = {method_remove_share(), &params};
    return api_status(control_call(options, call, &error), &error);
}
