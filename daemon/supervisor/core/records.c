#include "daemon/supervisor/core/records.h"

#include "daemon/supervisor/core/clients.h"
#include "daemon/supervisor/core/supervisor.h"
#include "proto/frame.h"

#include <sodium.h>
#include <stdio.h>

_Static_assert(RECORD_SECRET_SIZE == crypto_auth_KEYBYTES, "the secret is the seal's key");

wire_container record_of_container(const struct container *container) {
    return (wire_container){container->name, container->own_name, container->cgroup,
                            container->has_own_quotas};
}

struct container record_to_container(const wire_container *record) {
    struct container container = {.has_own_quotas = record->has_own_quotas};
    snprintf(container.name, sizeof container.name, "%s", record->name);
    snprintf(container.own_name, sizeof container.own_name, "%s", record->own_name);
    snprintf(container.cgroup, sizeof container.cgroup, "%s", record->cgroup);
    return container;
}

static void seal(const struct context *context, const struct wire_type *type, const void *record,
                 struct bytes *sealed) {
    unsigned char mark[crypto_auth_BYTES];
    msgpack_packer packer = encode_packer(sealed);
    encode_value(&packer, type, record);
    crypto_auth(mark, (void *)bytes_data(sealed), bytes_size(sealed), context->secret);
    bytes_append(sealed, mark, sizeof mark);
}

bool record_unseal(const unsigned char secret[RECORD_SECRET_SIZE], wire_bytes sealed,
                   const struct wire_type *type, void *record, msgpack_zone *zone) {
    SCOPED_ERROR(ignored);
    msgpack_object object;
    const unsigned char *data = sealed.data;
    size_t size = sealed.size - crypto_auth_BYTES;
    return sealed.size > crypto_auth_BYTES &&
           crypto_auth_verify(data + size, data, size, secret) == 0 &&
           frame_unpack(sealed.data, size, zone, &object, &ignored) &&
           decode_value(&object, type, record, zone, &ignored);
}

bool record_of_user(wire_user_record *record, const struct user *user, uid_t uid,
                    msgpack_zone *zone) {
    const struct identity *identity = &user->identity;
    wire_uint *groups = zone ? zone_allocate(zone, identity->group_count, sizeof *groups) : NULL;
    for (size_t i = 0; groups && i < identity->group_count; i++)
        groups[i] = identity->groups[i];
    *record = (wire_user_record){
        uid, user->uid, {identity->group_count, groups}, record_of_container(&identity->container)};
    return groups != NULL;
}

struct user *record_find_user(struct supervisor *supervisor, const wire_user_record *record,
                              struct error *error) {
    SCOPED_ZONE(zone);
    struct identity identity = {
        .uid = (uid_t)record->holder,
        .groups = zone ? zone_allocate(zone, record->groups.count, sizeof(gid_t)) : NULL,
        .group_count = record->groups.count,
        .container = record_to_container(&record->container)};
    if (!identity.groups) {
        error_set_no_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < identity.group_count; i++)
        identity.groups[i] = (gid_t)record->groups.items[i];
    bool changed;
    struct user *user = user_get(supervisor, &identity, error);
    return user && user_note_groups(user, &identity, &changed, error) ? user : NULL;
}

void record_seal_user(const struct context *context, const struct user *user, uid_t uid,
                      struct bytes *sealed) {
    SCOPED_ZONE(zone);
    wire_user_record record;
    if (record_of_user(&record, user, uid, zone))
        seal(context, wire_user_record_type(), &record, sealed);
    else
        sealed->failed = true;
}

void record_seal_client(const struct client *client, struct bytes *sealed) {
    const struct requested_settings *requested = &client->requested;
    wire_client_record record = {client->settings,      requested->priority,
                                 requested->timeout_us, requested->memory_limit,
                                 client->slurm_job,     record_of_container(&client->container)};
    seal(client->context, wire_client_record_type(), &record, sealed);
}
