#include "daemon/supervisor/admission.h"

#include "daemon/supervisor/supervisor.h"
#include "proto/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#define DEFAULT_WEIGHT 100
#define WEIGHT_LIMIT 10000
#define LONGEST_TIME_US (UINT64_C(365) * 24 * 3600 * 1000000)
/* Nobody else has work in an isolated context, so its kernels need not outlast their client. */
#define ISOLATED_GRACE_US 100000

bool identity_of_peer(int fd, struct identity *identity, struct error *error) {
    struct ucred credentials;
    socklen_t size = sizeof credentials, groups_size = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return fail_errno(error, "cannot tell who has connected");
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &groups_size) < 0 && errno != ERANGE)
        groups_size = 0;
    gid_t *groups = malloc(sizeof *groups + groups_size);
    if (!groups)
        return fail_no_memory(error);
    groups[0] = credentials.gid;
    if (groups_size && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups + 1, &groups_size) < 0)
        groups_size = 0;
    *identity = (struct identity){credentials.uid, credentials.pid, groups,
                                  1 + groups_size / sizeof *groups};
    return true;
}

static bool choose_context(const struct identity *identity, struct user *user,
                           const struct hello_params *hello, struct context_key *key,
                           struct error *error) {
    const struct policy *policy = supervisor_policy();
    const char *name = text_is_set(hello->context) ? hello->context : "default";
    const struct shared_context *shared =
        hello->isolate ? NULL : policy_shared_context(policy, name);
    *key = (struct context_key){.device = devices_select(hello->device, error),
                                .owner = shared ? NULL : user,
                                .shared = shared,
                                .isolated = hello->isolate};
    if (!key->device)
        return false;
    if (key->device->spec.backend == &cpu_backend && !policy_may_use_cpu(policy, identity->uid))
        return fail(
            error, STATUS_DENIED,
            "%s runs native code, so it serves only the daemon's own user and those in cpu_users",
            key->device->info.id);
    if (shared && !identity_has_group(identity, shared->group))
        return fail(error, STATUS_DENIED, "context '%s' is for the members of group %u", name,
                    shared->group);
    return snprintf(key->name, sizeof key->name, "%s", name) <= NAME_SIZE ||
           fail(error, STATUS_INVALID_ARGUMENT, "a context's name has at most %d bytes", NAME_SIZE);
}

static void choose_name(const struct hello_params *hello, pid_t pid, char name[NAME_SIZE + 1]) {
    SCOPED_BYTES(command);
    SCOPED_ERROR(ignored);
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/comm", pid);
    if (!text_is_set(hello->name) && bytes_read_file(&command, path, KIB, &ignored) &&
        bytes_size(&command) > 0)
        bytes_truncate(&command, bytes_size(&command) - 1);
    snprintf(name, NAME_SIZE + 1, "%s",
             text_is_set(hello->name) ? hello->name : bytes_text(&command));
    /* The cut may have split a character. */
    for (size_t size = strlen(name); size > NAME_SIZE - 3 && !text_is_valid(name, size);)
        name[--size] = '\0';
}

/* 0 is for ever. */
static uint64_t sooner(uint64_t a, uint64_t b) {
    return MIN(a && b ? MIN(a, b) : MAX(a, b), LONGEST_TIME_US);
}

bool admission_decide(const struct identity *identity, struct user *user,
                      const struct hello_params *hello, struct handover *handover,
                      struct error *error) {
    const struct limits *limits = &user->limits;
    const struct context_key *key = &handover->key;
    if (!choose_context(identity, user, hello, &handover->key, error))
        return false;
    if (hello->weight > WEIGHT_LIMIT)
        return fail(error, STATUS_INVALID_ARGUMENT, "a weight is 1 to %d, not %" PRIu64,
                    WEIGHT_LIMIT, hello->weight);
    if (hello->priority < 0 && !limits->high_priority)
        return fail(error, STATUS_DENIED, "user %u may not use high priority (high_priority)",
                    user->uid);
    uint64_t step = key->device->spec.backend->reservation_step;
    uint64_t units = ROUND_UP(MIN(hello->reserve_units, UINT32_MAX), step);
    if (!user_check_quota(user, "clients", limits->clients, user->clients, 1, error) ||
        !user_check_quota(user, "reserve_units", limits->reserve_units, user->reserved_units, units,
                          error))
        return false;

    choose_name(hello, identity->pid, handover->name);
    handover->user = user;
    handover->terms = (wire_terms){
        .uid = user->uid,
        .pid = (uint64_t)identity->pid,
        .priority = hello->priority < 0 ? -1 : hello->priority > 0,
        .may_use_high = limits->high_priority,
        .weight = hello->weight ? hello->weight : DEFAULT_WEIGHT,
        .user_weight = limits->weight,
        .reserve_units = units,
        .timeout_us = sooner(policy_daemon(supervisor_policy())->kernel_deadline_us,
                             key->shared ? 0 : hello->kernel_timeout_us),
        .grace_us =
            key->shared ? 0 : sooner(hello->grace_us, key->isolated ? ISOLATED_GRACE_US : 0),
    };
    return true;
}
