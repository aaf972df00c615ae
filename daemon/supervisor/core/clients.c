#include "daemon/supervisor/core/clients.h"

#include "daemon/ipc/log.h"
#include "daemon/supervisor/core/admission.h"
#include "daemon/supervisor/core/context_user.h"
#include "daemon/supervisor/core/handover.h"
#include "daemon/supervisor/core/profiles.h"
#include "daemon/supervisor/core/shutdown.h"
#include "daemon/supervisor/core/succession.h"
#include "daemon/supervisor/core/supervisor.h"
#include "daemon/supervisor/core/timeslice.h"
#include "util/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define EVICTION_GRACE_US 2000000

static void enlist(struct client *client) {
    client->settings.name = client->name;
    client->context->clients++;
    client->context->connections++;
    list_append(&client->context->supervisor->clients, &client->in_all);
    client->user->clients++;
    client->user->reserved_units += client->settings.reserve_units;
}

struct client *client_add(struct context *context, struct handover *handover, struct error *error) {
    struct supervisor *supervisor = context->supervisor;
    struct client *client = malloc(sizeof *client);
    if (!client) {
        error_set_no_memory(error);
        return NULL;
    }
    handover->settings.client = ++supervisor->last_client_id;
    *client = (struct client){.context = context,
                              .user = handover->user,
                              .container = handover->container,
                              .requested = handover->requested,
                              .settings = handover->settings,
                              .connected = true,
                              .socket = -1};
    memcpy(client->name, handover->name, sizeof client->name);
    memcpy(client->slurm_job, handover->slurm_job.id, sizeof client->slurm_job);
    client->recorded_id = client->settings.client;
    enlist(client);
    return client;
}

struct client *clients_find(struct supervisor *supervisor, uint64_t id) {
    list_for_each(client, &supervisor->clients, struct client, in_all)
        if (client->settings.client == id)
            return client;
    return NULL;
}

struct client *client_find(const struct context *context, uint64_t id) {
    struct client *client = clients_find(context->supervisor, id);
    return client && client->context == context ? client : NULL;
}

void client_keep_socket(struct client *client, int fd) {
    SCOPED_FD copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    /* Copies leave half the descriptors free. A client without one waits for its context's exit. */
    if (copy >= 0 && client->connected && fd_leaves_room(copy, (unsigned)copy))
        client->socket = fd_take(&copy);
}

void client_disconnect(struct client *client) {
    if (client->socket >= 0)
        shutdown(client->socket, SHUT_RDWR);
    fd_close(&client->socket);
    client->context->connections -= client->connected;
    client->connected = false;
}

void client_remove(struct client *client) {
    client_disconnect(client);
    client->context->clients--;
    client->user->clients--;
    client->user->reserved_units -= client->settings.reserve_units;
    list_remove(&client->in_all);
    free(client->eviction);
    free(client);
}

static void send_eviction(const struct client *client, const char *reason) {
    struct rpc_peer *predecessor = succession_predecessor(client->context);
    rpc_notify(
        predecessor ? predecessor : &client->context->child.peer, method_evict_client(),
        &(struct evict_client_params){predecessor ? client->recorded_id : client->settings.client,
                                      reason, client->may_end_context ? EVICTION_GRACE_US : 0});
    if (client->may_end_context && !predecessor)
        context_require_sync(client->context);
}

void client_evict(struct client *client, const char *reason, bool may_end_context) {
    const struct context_key *key = &client->context->key;
    SCOPED_STRV(fields);
    strv_printf(&fields, "GPUD_DEVICE=%s", key->device->id);
    strv_printf(&fields, "GPUD_CONTEXT=%s", key->name);
    strv_printf(&fields, "GPUD_UID=%" PRIu64, client->settings.uid);
    if (*key->container.name)
        strv_printf(&fields, "GPUD_CONTAINER=%s", key->container.name);
    strv_printf(&fields, "GPUD_PID=%" PRIu64, client->settings.pid);
    log_event(LOG_NOTICE, &fields, "client %" PRIu64 ", '%s' (process %" PRIu64 " of %s): %s",
              client->settings.client, client->name, client->settings.pid, client->user->title,
              reason);
    free(client->eviction);
    client->eviction = strdup(reason);
    client->may_end_context = may_end_context;
    if (!client->context->succession || succession_predecessor(client->context))
        send_eviction(client, reason);
}

void client_update_settings(struct client *client) {
    struct context *context = client->context;
    SCOPED_ERROR(error);
    admission_update_settings(&context->key, client->user, client->requested, &client->settings);
    if (!profile_find(context->supervisor, client->settings.profile))
        client->settings.profile = 0;
    timeslice_update_weight(context);
    struct identity identity = client->user->identity;
    identity.uid = (uid_t)client->settings.uid;
    identity.container = context->key.container;
    if (admission_check(client->context->supervisor, &context->key, &identity, &error)) {
        rpc_notify(&context->child.peer, method_update_settings(),
                   &(struct update_settings_params){client->settings});
    } else if (client->connected) {
        error_prefix(&error, "this client was evicted by a new configuration: ");
        client_evict(client, error_text(&error), !context->key.shared);
    }
}

void clients_update_settings(struct supervisor *supervisor, const struct user *user) {
    list_for_each(client, &supervisor->clients, struct client, in_all) {
        if (user && client->user != user)
            continue;
        client->is_outdated = !context_has_started(client->context);
        if (context_has_started(client->context))
            client_update_settings(client);
    }
}

void clients_remove_all(struct context *context) {
    list_for_each(client, &context->supervisor->clients, struct client, in_all)
        if (client->context == context)
            client_remove(client);
}

void clients_move(struct context *from, struct context *to) {
    list_for_each(client, &from->supervisor->clients, struct client, in_all)
        if (client->context == from)
            client->context = to;
    to->clients += from->clients;
    to->connections += from->connections;
    from->clients = from->connections = 0;
}

void client_add_recorded(struct context *context, const wire_client_record *record) {
    struct supervisor *supervisor = context->supervisor;
    struct user *user = context_find_user(context, (uid_t)record->settings.uid);
    struct client *client = user ? malloc(sizeof *client) : NULL;
    if (!client)
        return;
    uint64_t id = record->settings.client;
    *client =
        (struct client){.context = context,
                        .user = user,
                        .container = record_to_container(&record->container),
                        .requested = {record->priority, record->timeout_us, record->memory_limit},
                        .settings = record->settings,
                        .recorded_id = id,
                        .connected = true,
                        .is_adopted = true,
                        .socket = -1};
    client->settings.client = clients_find(supervisor, id) ? supervisor->last_client_id + 1 : id;
    supervisor->last_client_id = MAX(supervisor->last_client_id, client->settings.client);
    snprintf(client->name, sizeof client->name, "%s",
             record->settings.name ? record->settings.name : "");
    snprintf(client->slurm_job, sizeof client->slurm_job, "%s", record->job);
    enlist(client);
    context_count_uses(context, 1);
}

void clients_list_renumbered(const struct context *context, struct bytes *list) {
    list_for_each(client, &context->supervisor->clients, struct client, in_all)
        if (client->context == context && client->recorded_id != client->settings.client)
            bytes_append(list, &(wire_renumbering){client->recorded_id, client->settings.client},
                         sizeof(wire_renumbering));
}

void clients_catch_up(struct context *context) {
    context_publish_container_limit(context);
    list_for_each(client, &context->supervisor->clients, struct client, in_all) {
        if (client->context != context || !client->is_adopted)
            continue;
        if (client->eviction)
            send_eviction(client, client->eviction);
        else
            client_update_settings(client);
    }
}
