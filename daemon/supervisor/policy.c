#include "daemon/supervisor/policy.h"

#include "daemon/config/config.h"
#include "proto/bytes.h"
#include "proto/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_LIMIT MIB

struct policy {
    struct config config;
    struct daemon_policy daemon;
    struct shared_context *contexts;
    size_t context_count;
    char *cache_folder;
    uint64_t host_memory, cores;
};

static bool list_contexts(struct policy *policy, struct error *error) {
    size_t count = 0;
    for (const struct section *each = policy->config.contexts; each; each = each->next)
        count++;
    policy->contexts = calloc(count + 1, sizeof *policy->contexts);
    if (!policy->contexts)
        return fail_no_memory(error);
    for (const struct section *each = policy->config.contexts; each; each = each->next)
        policy->contexts[policy->context_count++] = (struct shared_context){
            .name = each->name,
            .group = (gid_t)section_value(each, KEY_CONTEXT_group).number,
            .weight = section_value(each, KEY_CONTEXT_weight).number,
        };
    return true;
}

static const char *folder_in_environment(const char *variable) {
    const char *path = getenv(variable);
    return path && *path == '/' ? path : NULL;
}

static char *choose_cache_folder(const struct section *daemon) {
    const char *path = section_value(daemon, KEY_DAEMON_cache_folder).text;
    if (path || (path = folder_in_environment("CACHE_DIRECTORY")))
        return strdup(path);
    if ((path = folder_in_environment("XDG_CACHE_HOME")))
        return text_format("%s/gpud", path);
    return (path = folder_in_environment("HOME")) ? text_format("%s/.cache/gpud", path) : NULL;
}

struct policy *policy_parse(const char *path, const char *text, size_t size, struct error *error) {
    struct policy *policy = calloc(1, sizeof *policy);
    if (!policy) {
        error_set_no_memory(error);
        return NULL;
    }
    if (!config_parse(&policy->config, path, text, size, error) || !list_contexts(policy, error)) {
        policy_free(policy);
        return NULL;
    }
    policy->host_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    policy->cores = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    const struct section *daemon = &policy->config.daemon;
    policy->cache_folder = choose_cache_folder(daemon);
    policy->daemon = (struct daemon_policy){
        .kernel_deadline_us = section_value(daemon, KEY_DAEMON_kernel_deadline).number,
        .compile_time_us = section_value(daemon, KEY_DAEMON_compile_time).number,
        .compile_memory =
            value_resolve(section_value(daemon, KEY_DAEMON_compile_memory), policy->host_memory),
        .find_time_us = section_value(daemon, KEY_DAEMON_find_time).number,
        .socket_mode = (mode_t)section_value(daemon, KEY_DAEMON_socket_mode).number,
        .cache_folder = policy->cache_folder,
        .context_linger_us = section_value(daemon, KEY_DAEMON_context_linger).number,
        .automatic_graphs =
            (enum automatic_graphs)section_value(daemon, KEY_DAEMON_automatic_graphs).number,
    };
    return policy;
}

struct policy *policy_load(const char *path, struct error *error) {
    SCOPED_BYTES(text);
    if (path && !bytes_read_file(&text, path, FILE_LIMIT, error))
        return NULL;
    return policy_parse(path, bytes_data(&text), bytes_size(&text), error);
}

void policy_free(struct policy *policy) {
    if (!policy)
        return;
    config_clear(&policy->config);
    free(policy->contexts);
    free(policy->cache_folder);
    free(policy);
}

const struct daemon_policy *policy_daemon(const struct policy *policy) {
    return &policy->daemon;
}

static bool owns_daemon(uid_t uid) {
    return uid == 0 || uid == geteuid();
}

/* [user NAME] over [users]; a copy that owns nothing. */
static struct section section_for_user(const struct config *config, uid_t uid) {
    struct section merged = config->all_users;
    const struct section *own = config_find_user(config, uid);
    for (size_t i = 0; own && i < KEY_COUNT; i++)
        if (own->settings[i].is_set)
            merged.settings[i] = own->settings[i];
    return merged;
}

static uint64_t number_or(const struct section *section, enum key_id id, uint64_t fallback) {
    return section->settings[id].is_set ? section->settings[id].value.number : fallback;
}

struct limits policy_limits(const struct policy *policy, uid_t uid, uint64_t device_memory) {
    const struct section user = section_for_user(&policy->config, uid);
    uint64_t host_memory = policy->host_memory;
    return (struct limits){
        .device_memory = value_resolve(section_value(&user, KEY_USER_device_memory), device_memory),
        .pinned_memory = value_resolve(section_value(&user, KEY_USER_pinned_memory), host_memory),
        .queued_work = value_resolve(section_value(&user, KEY_USER_queued_work), host_memory),
        .cache_size = section_value(&user, KEY_USER_cache_size).number,
        .clients = section_value(&user, KEY_USER_clients).number,
        .contexts = section_value(&user, KEY_USER_contexts).number,
        .objects = section_value(&user, KEY_USER_objects).number,
        .compiles = number_or(&user, KEY_USER_compiles, policy->cores + 2),
        .reserve_units = number_or(&user, KEY_USER_reserve_units, owns_daemon(uid) ? UNLIMITED : 0),
        .weight = section_value(&user, KEY_USER_weight).number,
        .high_priority = number_or(&user, KEY_USER_high_priority, owns_daemon(uid)),
    };
}

bool policy_is_admin(const struct policy *policy, const struct identity *identity) {
    const struct setting *group = &policy->config.daemon.settings[KEY_DAEMON_admin_group];
    return owns_daemon(identity->uid) ||
           (group->is_set && identity_has_group(identity, (gid_t)group->value.number));
}

bool policy_may_use_cpu(const struct policy *policy, uid_t uid) {
    const struct setting *users = &policy->config.daemon.settings[KEY_DAEMON_cpu_users];
    for (size_t i = 0; i < users->item_count; i++)
        if (users->items[i].number == uid)
            return true;
    return uid == geteuid();
}

const struct shared_context *policy_shared_context(const struct policy *policy, const char *name) {
    for (size_t i = 0; i < policy->context_count; i++)
        if (strcmp(policy->contexts[i].name, name) == 0)
            return &policy->contexts[i];
    return NULL;
}

bool identity_has_group(const struct identity *identity, gid_t group) {
    for (size_t i = 0; i < identity->group_count; i++)
        if (identity->groups[i] == group)
            return true;
    return false;
}
