#include "daemon/supervisor/core/placement.h"

#include "daemon/identity/device_access.h"
#include "daemon/supervisor/core/supervisor.h"
#include "util/text.h"

struct candidate {
    struct device *device;
    bool forbidden;
    struct load load;
};

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static unsigned obstacles(const struct candidate *candidate) {
    return candidate->forbidden * 4U + candidate->device->drained * 2U +
           device_has_failed(candidate->device);
}

static int compare(const void *first, const void *second) {
    const struct candidate *a = first, *b = second;
    int order = compare_numbers(obstacles(a), obstacles(b));
    if (!order)
        order = compare_numbers(a->load.clients, b->load.clients);
    if (!order)
        order = compare_numbers(a->load.memory, b->load.memory);
    return order ? order : (int)(a->device - b->device);
}

/* The devices of that name, the best first. With no name, the load does not count. */
static size_t rank(struct supervisor *supervisor, const char *name, uid_t uid,
                   struct candidate candidates[DEVICE_LIMIT]) {
    size_t count = 0;
    devices_for_each(device, supervisor)
        if (device_has_name(device, name))
            candidates[count++] = (struct candidate){
                device,
                device->spec.backend == &cpu_backend &&
                    !policy_may_use_cpu(supervisor->policy, uid),
                text_is_set(name) ? contexts_load(supervisor, device) : (struct load){0}};
    qsort(candidates, count, sizeof *candidates, compare);
    return count;
}

static bool requires_access(struct supervisor *supervisor) {
    return policy_daemon(supervisor->policy)->require_device_access;
}

static bool check_open(const struct device *device, struct error *error) {
    return !device->drained ||
           fail(error, STATUS_UNAVAILABLE,
                "%s is drained, and takes no new client until an admin runs 'gpuctl resume'",
                device->id);
}

struct device *placement_choose(struct supervisor *supervisor, const char *name, uid_t uid,
                                dev_t opened_node, struct error *error) {
    struct candidate candidates[DEVICE_LIMIT];
    size_t count = rank(supervisor, name, uid, candidates);
    if (count == 0) {
        devices_check_name(supervisor, name, error);
        return NULL;
    }
    devices_retry(supervisor);
    for (size_t i = 0; i < count; i++)
        if (!requires_access(supervisor) ||
            device_access_is_to(opened_node, candidates[i].device->info.node))
            return check_open(candidates[i].device, error) ? candidates[i].device : NULL;

    const wire_device *first = &candidates[0].device->info;
    if (text_is_set(first->node))
        error_set(error, STATUS_DENIED,
                  "%s is only for processes that can open %s to read and write "
                  "(require_device_access); ask the scheduler for a GPU",
                  first->id, first->node);
    else
        error_set(error, STATUS_DENIED,
                  "require_device_access is on, and the node of %s is not known; the admin can "
                  "name it, as in 'devices = %s,node=/dev/FILE'",
                  first->id, first->id);
    return NULL;
}

size_t placement_list_nodes(struct supervisor *supervisor, const char *name, uid_t uid,
                            const char *nodes[DEVICE_LIMIT]) {
    struct candidate candidates[DEVICE_LIMIT];
    size_t count = requires_access(supervisor) ? rank(supervisor, name, uid, candidates) : 0,
           listed = 0;
    for (size_t i = 0; i < count; i++)
        if (text_is_set(candidates[i].device->info.node))
            nodes[listed++] = candidates[i].device->info.node;
    return listed;
}
