#include "daemon/supervisor/core/supervisor.h"

#include "daemon/supervisor/core/admission.h"
#include "daemon/supervisor/core/clients.h"
#include "util/clock.h"

void supervisor_init(struct supervisor *supervisor, uv_loop_t *loop, struct policy *policy,
                     const struct supervisor_hooks *hooks) {
    *supervisor = (struct supervisor){
        .loop = loop, .hooks = hooks, .policy = policy, .started_at = clock_now()};
    list_init(&supervisor->users);
    list_init(&supervisor->contexts);
    list_init(&supervisor->clients);
    list_init(&supervisor->shares);
    list_init(&supervisor->holders);
    list_init(&supervisor->profiles);
    list_init(&supervisor->group_definitions);
    uv_timer_init(loop, &supervisor->slurm_poll);
    uv_unref((uv_handle_t *)&supervisor->slurm_poll);
}

void supervisor_set_policy(struct supervisor *supervisor, struct policy *policy) {
    bool changes_contexts = policy_daemon(policy)->automatic_graphs !=
                            policy_daemon(supervisor->policy)->automatic_graphs;
    supervisor->policy = policy;
    devices_for_each(device, supervisor) {
        if (changes_contexts)
            standby_stop(device);
        standby_review(device);
    }
    admission_reload(supervisor);
    users_update_limits(supervisor);
    clients_update_settings(supervisor, NULL);
}

const char *supervisor_config_problem(const struct supervisor *supervisor) {
    const struct error *problem = &supervisor->config_problem;
    return problem->status == STATUS_OK ? NULL : error_text(problem);
}

bool supervisor_is_stopping(const struct supervisor *supervisor) {
    return supervisor->phase >= PHASE_STOPPING;
}

uint64_t supervisor_uptime(const struct supervisor *supervisor) {
    return clock_now() - supervisor->started_at;
}

void supervisor_count_uses(struct supervisor *supervisor, int change) {
    supervisor->use_count += change;
    supervisor->hooks->on_use_count(supervisor);
}
