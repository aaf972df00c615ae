#include "daemon/supervisor/core/timeslice.h"

#include "daemon/supervisor/core/context_user.h"
#include "util/clock.h"

/* Long beside a switch between contexts, which takes two messages and work by the driver. */
#define SLICE (15 * MILLISECOND)
#define TICK_MILLISECONDS 2

void timeslice_init(struct timeslice *timeslice, uv_loop_t *loop) {
    fair_share_init(&timeslice->fair_share, SLICE);
    uv_timer_init(loop, &timeslice->timer);
}

static void send_grant(struct context *context, bool granted, bool contested) {
    if (context->timeslice.granted == granted && context->timeslice.contested == contested)
        return;
    context->timeslice.granted = granted;
    context->timeslice.contested = contested;
    rpc_notify(&context->child.peer, method_timeslice_grant(),
               &(struct timeslice_grant_params){granted, contested});
}

static void on_tick(uv_timer_t *timer);

static void decide(struct timeslice *timeslice) {
    uint64_t now = clock_now();
    fair_share_charge(&timeslice->fair_share, now);
    const struct sched_entity *admitted = fair_share_decide(&timeslice->fair_share, now);
    bool contested = fair_share_is_contested(&timeslice->fair_share);
    list_for_each(context, &timeslice->fair_share.entities, struct context,
                  timeslice.entity.in_fair_share) {
        send_grant(context, &context->timeslice.entity == admitted, contested);
        /* A context pays for its slice whatever it says, but no longer: a context that hears of a
         * slice and of its end together reports neither. */
        context->timeslice.entity.running =
            context->timeslice.granted || context->timeslice.says_running;
    }
    if (contested)
        uv_timer_start(&timeslice->timer, on_tick, TICK_MILLISECONDS, 0);
    else
        uv_timer_stop(&timeslice->timer);
}

static void on_tick(uv_timer_t *timer) {
    decide(CONTAINER_OF(timer, struct timeslice, timer));
}

static bool may_use_high(const struct context *context) {
    list_for_each(context_user, &context->users, struct context_user, in_context)
        if (context_user->user->limits.high_priority)
            return true;
    return false;
}

void timeslice_update_weight(struct context *context) {
    const struct context_key *key = &context->key;
    context->timeslice.entity.user_weight =
        (double)(key->shared ? key->shared->weight : key->owner->limits.weight);
}

void timeslice_request(struct context *context, const struct timeslice_request_params *request) {
    struct timeslice *timeslice = &context->key.device->timeslice;
    struct sched_entity *entity = &context->timeslice.entity;
    const struct context_key *key = &context->key;
    fair_share_charge(&timeslice->fair_share, clock_now());
    entity->user = key->shared ? (uintptr_t)key->shared : (uintptr_t)key->owner;
    timeslice_update_weight(context);
    entity->weight = 1;
    entity->boost =
        fair_share_boost(request->priority < 0 && !may_use_high(context) ? 0 : request->priority);
    entity->running = context->timeslice.says_running = request->running;
    if (request->wanting && !list_linked(&entity->in_fair_share)) {
        fair_share_join(&timeslice->fair_share, entity);
    } else if (!request->wanting) {
        fair_share_leave(&timeslice->fair_share, entity);
        /* Its next burst starts at once, and is held back one message later. */
        send_grant(context, true, false);
    }
    decide(timeslice);
}

void timeslice_forget(struct context *context) {
    if (!list_linked(&context->timeslice.entity.in_fair_share))
        return;
    struct timeslice *timeslice = &context->key.device->timeslice;
    fair_share_leave(&timeslice->fair_share, &context->timeslice.entity);
    decide(timeslice);
}
