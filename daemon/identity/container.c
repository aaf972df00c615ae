#include "daemon/identity/container.h"

#include "daemon/identity/process.h"
#include "util/descriptor.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* Linux 6.5 */
#endif

/* An accepted socket is in the network namespace of its peer. 0 before Linux 5.14. */
static uint64_t network_of(int socket) {
    uint64_t cookie = 0;
    getsockopt(socket, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &(socklen_t){sizeof cookie});
    return cookie;
}

static void pass_credentials(int socket, int wanted) {
    setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &wanted, sizeof wanted);
}

uint64_t containers_watch(int listener) {
    pass_credentials(listener, true);
    return network_of(listener);
}

static struct container made_by_root(const char *name, const char *cgroup) {
    struct container container = {.has_own_quotas = true};
    snprintf(container.name, sizeof container.name, "%s", name);
    snprintf(container.cgroup, sizeof container.cgroup, "%.*s", (int)strcspn(cgroup, "\n"), cgroup);
    return container;
}

static struct container made_by(uid_t uid, const char *name) {
    struct container container = {0};
    snprintf(container.name, sizeof container.name, "%u/%s", uid, name);
    return container;
}

/* For a process that /proc does not show, this is all that is known. */
static struct container by_network(uint64_t own_network, int socket, uid_t uid) {
    uint64_t network = network_of(socket);
    if (network == own_network)
        return (struct container){0};
    char name[CGROUP_NAME_SIZE];
    snprintf(name, sizeof name, "netns-%" PRIu64, network);
    return uid == 0 ? made_by_root(name, "") : made_by(uid, name);
}

static struct container by_pid_namespace(struct process process, uid_t uid) {
    struct process init = process_find_init(process);
    char name[CGROUP_NAME_SIZE];
    snprintf(name, sizeof name, "pidns-%d.%llu", init.pid, process_start_time(init.pid));
    if (!init.is_init || init.depth != 1 || init.uid != 0)
        return made_by(uid, name);
    SCOPED_BYTES(cgroups);
    process_read_file(init.pid, "cgroup", &cgroups);
    const char *unified = strstr(bytes_text(&cgroups), "0::/");
    return made_by_root(name, unified ? strchr(unified, '/') : "");
}

/* A container that holds the daemon too does not count. Most clients are in none, and are spared
 * the reading of the daemon's own cgroups. */
static bool find_other_container(const char *cgroups, struct cgroup *found) {
    SCOPED_BYTES(own);
    if (!cgroup_find_container(cgroups, "", found))
        return false;
    process_read_file(getpid(), "cgroup", &own);
    return cgroup_find_container(cgroups, bytes_text(&own), found);
}

static struct container by_process(struct process process, const char *cgroups, uid_t uid) {
    struct cgroup named, job;
    bool is_named = find_other_container(cgroups, &named);
    if (is_named && *named.directory)
        return made_by_root(named.name, named.path);
    /* A job's tasks belong together, whatever namespaces Slurm or Apptainer gives each. */
    struct container container = process.depth > 0 && !cgroup_find_slurm_job(cgroups, &job)
                                     ? by_pid_namespace(process, uid)
                                     : (struct container){0};
    return is_named && !container.has_own_quotas ? made_by(uid, named.name) : container;
}

static bool identify(uint64_t own_network, int socket, pid_t pid, uid_t uid,
                     struct container *container) {
    SCOPED_BYTES(cgroups);
    struct process process;
    errno = 0;
    if (process_read_file(pid, "cgroup", &cgroups) && process_read(pid, &process)) {
        *container = by_process(process, bytes_text(&cgroups), uid);
        return true;
    }
    *container = by_network(own_network, socket, uid);
    return errno != EMFILE && errno != ENFILE && errno != ENOMEM && !process_has_ended(pid);
}

/* Where the kernel can tell: the pid may be another process's by now. */
static bool peer_has_ended(int socket) {
    SCOPED_FD pidfd = -1;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &(socklen_t){sizeof pidfd}) < 0)
        return errno != ENOPROTOOPT;
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) > 0;
}

bool container_of_peer(uint64_t own_network, int socket, pid_t pid, uid_t uid,
                       struct container *container) {
    bool is_known = identify(own_network, socket, pid, uid, container) && !peer_has_ended(socket);
    pass_credentials(socket, !is_known);
    return is_known;
}

bool container_of_sender(uint64_t own_network, int socket, uid_t uid, struct container *container) {
    struct ucred sender;
    /* Credentials come first, and leave no room for descriptors, which thus stay queued. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof sender)];
    char first;
    struct msghdr message = {.msg_iov = &(struct iovec){&first, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    bool has_input = recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT) > 0;
    pass_credentials(socket, false);
    const struct cmsghdr *header = has_input ? CMSG_FIRSTHDR(&message) : NULL;
    if (!header || header->cmsg_type != SCM_CREDENTIALS)
        return false;
    memcpy(&sender, CMSG_DATA(header), sizeof sender);
    return (sender.uid == uid || sender.uid == 0) &&
           identify(own_network, socket, sender.pid, uid, container);
}
