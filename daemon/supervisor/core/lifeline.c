#include "daemon/supervisor/core/lifeline.h"

#include "daemon/ipc/log.h"
#include "daemon/supervisor/core/admission.h"
#include "daemon/supervisor/core/succession.h"
#include "daemon/supervisor/core/supervisor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static void on_call(struct rpc_peer *peer, uint32_t id, const struct method *method,
                    const union internal_params *params) {
    (void)id;
    struct lifeline *lifeline = CONTAINER_OF(peer, struct lifeline, peer);
    if (lifeline->context)
        succession_on_call(lifeline, method, params);
}

static void on_end(struct rpc_peer *peer, const struct error *error) {
    (void)error;
    struct lifeline *lifeline = CONTAINER_OF(peer, struct lifeline, peer);
    if (lifeline->context)
        succession_on_hang_up(lifeline);
}

/* Takes `fd`. */
static struct lifeline *open_lifeline(struct supervisor *supervisor, int fd, struct error *error) {
    static const struct rpc_handlers handlers = {on_call, on_end};
    struct lifeline *lifeline = calloc(1, sizeof *lifeline);
    if (!(lifeline || fail_no_memory(error)) ||
        !rpc_peer_open(&lifeline->peer, supervisor->loop, fd, &handlers, error)) {
        free(lifeline);
        close(fd);
        return NULL;
    }
    lifeline->peer.socket.received = &lifeline->received;
    lifeline->death_fd = lifeline->process_fd = -1;
    return lifeline;
}

struct lifeline *lifeline_new(struct context *context, int *theirs, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set_errno(error, "cannot create a socket");
        return NULL;
    }
    *theirs = ends[1];
    struct lifeline *lifeline = open_lifeline(context->supervisor, ends[0], error);
    if (lifeline)
        lifeline->context = context;
    return lifeline;
}

static void free_lifeline(struct async_socket *socket) {
    struct lifeline *lifeline = CONTAINER_OF(socket, struct lifeline, peer.socket);
    while (lifeline->received.count > 0)
        fd_close_aside(fd_queue_take(&lifeline->received));
    free(lifeline);
}

static void remove_from_store(struct lifeline *lifeline, struct supervisor *supervisor) {
    if (*lifeline->stored_as && supervisor->has_store)
        supervisor->hooks->store(lifeline->stored_as, -1);
    *lifeline->stored_as = '\0';
}

void lifeline_close(struct lifeline *lifeline) {
    if (!lifeline)
        return;
    if (lifeline->context)
        remove_from_store(lifeline, lifeline->context->supervisor);
    lifeline->context = NULL;
    lifeline->peer.ended = true;
    /* The store may still have it open. */
    shutdown(lifeline->peer.socket.fd, SHUT_RDWR);
    fd_close(&lifeline->death_fd);
    fd_close(&lifeline->process_fd);
    async_socket_close(&lifeline->peer.socket, free_lifeline);
}

/* What is packed, in a form that names nothing in a supervisor's memory. */
struct package {
    int packed;
    struct orphan *orphan;
    struct supervisor *supervisor;
    bool has_other_version;

    char device[sizeof((struct device *)0)->id], stored_as[sizeof((struct lifeline *)0)->stored_as];
    wire_user_record owner;
    wire_container container;
    bool has_group;
    gid_t group;
    pid_t pid;
    int socket, death_fd;
};

static void package_snapshot(struct snapshot *snapshot, struct package *package) {
    struct orphan *orphan = package->orphan;
    struct context_key *key = &orphan->key;
    snapshot_name(snapshot, package->device, sizeof package->device);
    snapshot_name(snapshot, package->stored_as, sizeof package->stored_as);
    SNAPSHOT(snapshot, package->has_group);
    if (package->has_group)
        SNAPSHOT(snapshot, package->group);
    else
        snapshot_wire(snapshot, wire_user_record_type(), &package->owner);
    snapshot_wire(snapshot, wire_container_type(), &package->container);
    snapshot_name(snapshot, key->name, sizeof key->name);
    snapshot_name(snapshot, key->slurm_job.id, sizeof key->slurm_job.id);
    snapshot_name(snapshot, key->slurm_job.cgroup, sizeof key->slurm_job.cgroup);
    SNAPSHOT(snapshot, key->uid);
    SNAPSHOT(snapshot, key->isolated);
    SNAPSHOT(snapshot, key->bound);
    SNAPSHOT(snapshot, orphan->token);
    SNAPSHOT(snapshot, orphan->protects);
    snapshot_raw(snapshot, orphan->secret, sizeof orphan->secret);
    SNAPSHOT(snapshot, package->pid);
    snapshot_fd(snapshot, &package->socket);
    snapshot_fd(snapshot, &package->death_fd);
}

static void pack(struct snapshot *snapshot) {
    struct package *package = snapshot->owner;
    int sender;
    package_snapshot(snapshot, package);
    package->packed = snapshot_send(snapshot, &sender);
    close(sender);
}

int lifeline_pack(struct context *context, struct error *error) {
    const struct context_key *key = &context->key;
    SCOPED_ZONE(zone);
    struct orphan orphan = {*key, context->token, .protects = key->device->info.protects};
    struct package package = {-1,
                              &orphan,
                              .container = record_of_container(&key->container),
                              .has_group = key->shared != NULL,
                              .group = key->shared ? key->shared->group : 0,
                              .pid = context->child.process.pid,
                              .socket = context->lifeline->peer.socket.fd,
                              .death_fd = context->child.parent_death_fd};
    memcpy(orphan.secret, context->secret, sizeof orphan.secret);
    memcpy(package.device, key->device->id, sizeof package.device);
    memcpy(package.stored_as, context->lifeline->stored_as, sizeof package.stored_as);
    if (key->owner && !record_of_user(&package.owner, key->owner, key->uid, zone))
        error_set_no_memory(error);
    else
        snapshot_try(pack, &package, error);
    return package.packed;
}

void lifeline_store(struct context *context) {
    struct supervisor *supervisor = context->supervisor;
    struct lifeline *lifeline = context->lifeline;
    if (!supervisor->has_store || !lifeline)
        return;
    SCOPED_ERROR(error);
    remove_from_store(lifeline, supervisor);
    snprintf(lifeline->stored_as, sizeof lifeline->stored_as, LIFELINE_PREFIX "%d-%" PRIx64,
             context->child.process.pid, context->token);
    SCOPED_FD packed = lifeline_pack(context, &error);
    if (packed >= 0)
        supervisor->hooks->store(lifeline->stored_as, packed);
    else
        log_line("warning: context '%s' would not outlast this daemon: %s", context->key.name,
                 error_text(&error));
}

static bool resolve_key(const struct package *package, struct error *error) {
    struct supervisor *supervisor = package->supervisor;
    struct context_key *key = &package->orphan->key;
    key->container = record_to_container(&package->container);
    devices_for_each(device, supervisor)
        if (strcmp(device->id, package->device) == 0)
            key->device = device;
    if (!key->device)
        return fail(error, STATUS_NOT_FOUND, "%s is no longer served", package->device);
    if (package->has_group)
        return (key->shared = admission_find_group(supervisor, key->name, package->group, error));
    return (key->owner = record_find_user(supervisor, &package->owner, error));
}

static void unpack(struct snapshot *snapshot) {
    struct package *package = snapshot->owner;
    SCOPED_ERROR(error);
    if (!snapshot_receive(snapshot, package->packed, true)) {
        package->has_other_version = true;
        return;
    }
    package_snapshot(snapshot, package);
    struct lifeline *lifeline = NULL;
    if (!resolve_key(package, &error) ||
        !(lifeline = open_lifeline(package->supervisor, fd_take(&package->socket), &error)))
        snapshot_fail(snapshot, error_text(&error));
    package->orphan->lifeline = lifeline;
    memcpy(lifeline->stored_as, package->stored_as, sizeof lifeline->stored_as);
    lifeline->death_fd = fd_take(&package->death_fd);
    lifeline->process_fd = (int)syscall(SYS_pidfd_open, package->pid, 0);
}

bool lifeline_unpack(struct supervisor *supervisor, int packed, struct orphan *orphan,
                     struct error *error) {
    *orphan = (struct orphan){0};
    struct package package = {packed, orphan, supervisor, .socket = -1, .death_fd = -1};
    bool ok = snapshot_try(unpack, &package, error);
    if (!ok && *package.stored_as && supervisor->has_store)
        supervisor->hooks->store(package.stored_as, -1);
    fd_close(&package.socket);
    fd_close(&package.death_fd);
    return ok && (!package.has_other_version ||
                  fail(error, STATUS_UNSUPPORTED, "its snapshots have another version"));
}
