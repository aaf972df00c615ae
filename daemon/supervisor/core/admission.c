#include "daemon/supervisor/core/admission.h"

#include "daemon/identity/process.h"
#include "daemon/sandbox/landlock.h"
#include "daemon/supervisor/core/placement.h"
#include "daemon/supervisor/core/profiles.h"
#include "daemon/supervisor/core/supervisor.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_WEIGHT 100
#define WEIGHT_LIMIT 10000
#define LONGEST_TIME_US (UINT64_C(365) * 24 * 3600 * 1000000)
/* Nobody else has work in an isolated context, so its kernels need not outlast their client. */
#define ISOLATED_GRACE_US 100000

/* A [context NAME] that has been used. Its contexts outlive the policy that defined it. */
struct group_definition {
    struct list in_all;
    struct shared_context shared;
    char name[CONTEXT_NAME_LIMIT + 1];
};

/* What the policy now says of it, or NULL if it is gone or for another group. */
static const struct shared_context *look_up(struct supervisor *supervisor,
                                            const struct shared_context *shared) {
    const struct shared_context *now = policy_shared_context(supervisor->policy, shared->name);
    return now && now->group == shared->group ? now : NULL;
}

static const struct shared_context *keep(struct supervisor *supervisor,
                                         const struct shared_context *shared, struct error *error) {
    list_for_each(definition, &supervisor->group_definitions, struct group_definition, in_all)
        if (look_up(supervisor, &definition->shared) == shared)
            return &definition->shared;
    struct group_definition *definition = malloc(sizeof *definition);
    if (!definition) {
        error_set_no_memory(error);
        return NULL;
    }
    snprintf(definition->name, sizeof definition->name, "%s", shared->name);
    definition->shared = (struct shared_context){definition->name, shared->group, shared->weight};
    list_append(&supervisor->group_definitions, &definition->in_all);
    return &definition->shared;
}

const struct shared_context *admission_find_group(struct supervisor *supervisor, const char *name,
                                                  gid_t group, struct error *error) {
    const struct shared_context *shared =
        look_up(supervisor, &(struct shared_context){name, group});
    if (shared)
        return keep(supervisor, shared, error);
    error_set(error, STATUS_DENIED, "context '%s' is no longer for group %u", name, group);
    return NULL;
}

void admission_reload(struct supervisor *supervisor) {
    list_for_each(definition, &supervisor->group_definitions, struct group_definition, in_all) {
        const struct shared_context *now = look_up(supervisor, &definition->shared);
        if (now)
            definition->shared.weight = now->weight;
    }
}

/* Why a source could read the daemon's files, and with them other users' code; or NULL. */
static const char *why_files_are_open(void) {
    const char *waiver = getenv("GPUD_SANDBOX");
    if (waiver && (strcmp(waiver, "off") == 0 || strcmp(waiver, "no-landlock") == 0))
        return "GPUD_SANDBOX has turned Landlock off; ask its admin to unset that";
    return landlock_version() > 0
               ? NULL
               : "its kernel offers no Landlock; ask its admin for Linux 5.13 or "
                 "later with 'landlock' in lsm=";
}

bool admission_check(struct supervisor *supervisor, const struct context_key *key,
                     const struct identity *identity, struct error *error) {
    const struct policy *policy = supervisor->policy;
    if (!policy_may_connect(policy, identity))
        return fail(error, STATUS_DENIED,
                    "user %u may not use this daemon; ask its admin for a place in allow_users or "
                    "in one of allow_groups",
                    identity->uid);
    const char *cause = identity_owns_daemon(identity) ? NULL : why_files_are_open();
    if (cause)
        return fail(error, STATUS_DENIED,
                    "this daemon serves only its own user and root, and no container, since a "
                    "source could read its files: %s, or run a daemon of your own",
                    cause);
    if (!key)
        return true;
    if (key->shared && *identity->container.name)
        return fail(error, STATUS_DENIED,
                    "context '%s' is for group %u of the host; the admin can let container %s in "
                    "with 'tenant = host'",
                    key->name, key->shared->group, identity->container.name);
    if (key->shared && !look_up(supervisor, key->shared))
        return fail(error, STATUS_DENIED, "context '%s' is no longer for group %u", key->name,
                    key->shared->group);
    if (key->shared && !identity_has_group(identity, key->shared->group))
        return fail(error, STATUS_DENIED, "context '%s' is for the members of group %u", key->name,
                    key->shared->group);
    return key->device->spec.backend != &cpu_backend || policy_may_use_cpu(policy, identity->uid) ||
           fail(error, STATUS_DENIED,
                "%s runs native code, so it serves only the daemon's own user and those in "
                "cpu_users",
                key->device->id);
}

static bool choose_context(const struct identity *identity, const struct hello_params *hello,
                           dev_t opened_node, struct handover *handover, struct error *error) {
    struct supervisor *supervisor = handover->user->supervisor;
    const struct policy *policy = supervisor->policy;
    const char *name = text_is_set(hello->context) ? hello->context : "default";
    const struct shared_context *shared =
        hello->isolate ? NULL : policy_shared_context(policy, name);
    struct context_key *key = &handover->key;
    *key = (struct context_key){.owner = shared ? NULL : handover->user,
                                .isolated = hello->isolate,
                                .bound = policy_daemon(policy)->require_device_access};
    if (!shared) {
        key->uid = identity->uid;
        key->container = identity->container;
    }
    if (key->bound)
        key->slurm_job = handover->slurm_job;
    if (snprintf(key->name, sizeof key->name, "%s", name) > CONTEXT_NAME_LIMIT)
        return fail(error, STATUS_INVALID_ARGUMENT, "a context's name has at most %d bytes",
                    CONTEXT_NAME_LIMIT);
    key->device = placement_choose(supervisor, hello->device, identity->uid, opened_node, error);
    if (key->device && shared)
        key->shared = keep(supervisor, shared, error);
    return key->device && (!shared || key->shared) &&
           admission_check(supervisor, key, identity, error);
}

static void choose_name(const struct hello_params *hello, pid_t pid,
                        char name[CONTEXT_NAME_LIMIT + 1]) {
    SCOPED_BYTES(command);
    if (!text_is_set(hello->name) && process_read_file(pid, "comm", &command) &&
        bytes_size(&command) > 0)
        bytes_truncate(&command, bytes_size(&command) - 1);
    snprintf(name, CONTEXT_NAME_LIMIT + 1, "%s",
             text_is_set(hello->name) ? hello->name : bytes_text(&command));
    /* The cut may have split a character. */
    for (size_t size = strlen(name); size > CONTEXT_NAME_LIMIT - 3 && !text_is_valid(name, size);)
        name[--size] = '\0';
}

/* 0 is for ever. */
static uint64_t sooner(uint64_t a, uint64_t b) {
    return MIN(a && b ? MIN(a, b) : MAX(a, b), LONGEST_TIME_US);
}

void admission_update_settings(const struct context_key *key, const struct user *user,
                               struct requested_settings requested,
                               wire_client_settings *settings) {
    const struct limits *limits = &user->limits;
    bool is_granted = requested.priority > 0 || (requested.priority < 0 && limits->high_priority);
    settings->priority = is_granted ? requested.priority : limits->priority;
    settings->memory_limit =
        MIN(limits->client_memory, requested.memory_limit ? requested.memory_limit : UINT64_MAX);
    settings->may_use_high = limits->high_priority;
    settings->user_weight = limits->weight;
    settings->timeout_us = sooner(policy_daemon(user->supervisor->policy)->kernel_deadline_us,
                                  key->shared ? 0 : requested.timeout_us);
}

bool admission_decide(const struct identity *identity, struct user *user,
                      const struct hello_params *hello, dev_t opened_node,
                      struct handover *handover, struct error *error) {
    const struct limits *limits = &user->limits;
    const struct context_key *key = &handover->key;
    handover->user = user;
    handover->container = identity->container;
    if (!slurm_job_find(identity->pid, hello->job, &handover->slurm_job, error) ||
        !choose_context(identity, hello, opened_node, handover, error))
        return false;
    if (hello->weight > WEIGHT_LIMIT)
        return fail(error, STATUS_INVALID_ARGUMENT, "a weight is 1 to %d, not %" PRIu64,
                    WEIGHT_LIMIT, hello->weight);
    if (hello->priority < 0 && !limits->high_priority)
        return fail(error, STATUS_DENIED, "%s may not use high priority (high_priority)",
                    user->title);
    uint64_t step = MAX(key->device->info.reservation_step, 1);
    uint64_t units = ROUND_UP(MIN(hello->reserve_units, UINT32_MAX), step);
    if (!user_check_quota(user, "clients (clients)", limits->clients, user->clients, 1, error) ||
        !user_check_quota(user, "compute units (reserve_units)", limits->reserve_units,
                          user->reserved_units, units, error))
        return false;

    choose_name(hello, identity->pid, handover->name);
    handover->requested =
        (struct requested_settings){hello->priority < 0 ? -1 : hello->priority > 0,
                                    hello->kernel_timeout_us, hello->memory_limit};
    handover->settings = (wire_client_settings){
        .name = handover->name,
        .uid = identity->uid,
        .pid = (uint64_t)identity->pid,
        .weight = hello->weight ? hello->weight : DEFAULT_WEIGHT,
        .reserve_units = units,
        .profile = profile_find(user->supervisor, hello->profile) ? hello->profile : 0,
        .grace_us =
            key->shared ? 0 : sooner(hello->grace_us, key->isolated ? ISOLATED_GRACE_US : 0),
    };
    admission_update_settings(key, user, handover->requested, &handover->settings);
    return true;
}
