#include "daemon/supervisor/rota.h"

#include "daemon/supervisor/supervisor.h"
#include "proto/clock.h"

/* Long beside a handover, which takes two messages and a switch of the device's context. */
#define SLICE (15 * MILLISECOND)
#define TICK_MILLISECONDS 2

struct rota {
    const struct device *device;
    struct turns turns;
    uv_timer_t timer;
};

static struct rota rotas[DEVICE_LIMIT];

static struct rota *rota_of(const struct device *device) {
    struct rota *rota = rotas;
    while (rota->device && rota->device != device)
        rota++;
    if (!rota->device) {
        rota->device = device;
        turns_init(&rota->turns, SLICE);
        uv_timer_init(supervisor_loop(), &rota->timer);
    }
    return rota;
}

static void tell(struct context *context, bool granted, bool contested) {
    if (context->granted == granted && context->contested == contested)
        return;
    context->granted = granted;
    context->contested = contested;
    peer_notify(&context->child.peer, method_turn(), &(struct turn_params){granted, contested});
}

static void on_tick(uv_timer_t *timer);

static void decide(struct rota *rota) {
    uint64_t now = clock_now();
    turns_charge(&rota->turns, now);
    const struct contender *admitted = turns_decide(&rota->turns, now);
    bool contested = turns_are_contested(&rota->turns);
    list_for_each(context, &rota->turns.contenders, struct context, contender.in_turns) {
        tell(context, &context->contender == admitted, contested);
        /* The holder pays for its turn whatever it says, but no longer: a context that hears of a
         * turn and of its end together reports neither. */
        context->contender.running = context->granted || context->says_running;
    }
    if (contested)
        uv_timer_start(&rota->timer, on_tick, TICK_MILLISECONDS, 0);
    else
        uv_timer_stop(&rota->timer);
}

static void on_tick(uv_timer_t *timer) {
    decide(CONTAINER_OF(timer, struct rota, timer));
}

static bool may_use_high(const struct context *context) {
    list_for_each(member, &context->members, struct member, in_context)
        if (member->user->limits.high_priority)
            return true;
    return false;
}

void rota_weigh(struct context *context) {
    const struct context_key *key = &context->key;
    context->contender.user_weight =
        (double)(key->shared ? key->shared->weight : key->owner->limits.weight);
}

void rota_note_demand(struct context *context, const struct demand_params *demand) {
    struct rota *rota = rota_of(context->key.device);
    struct contender *contender = &context->contender;
    const struct context_key *key = &context->key;
    turns_charge(&rota->turns, clock_now());
    contender->user = key->shared ? (uintptr_t)key->shared : (uintptr_t)key->owner;
    rota_weigh(context);
    contender->weight = 1;
    contender->boost =
        turns_boost(demand->priority < 0 && !may_use_high(context) ? 0 : demand->priority);
    contender->running = context->says_running = demand->running;
    if (demand->wanting && !list_linked(&contender->in_turns)) {
        turns_join(&rota->turns, contender);
    } else if (!demand->wanting) {
        turns_leave(&rota->turns, contender);
        /* Its next burst starts at once, and is reined in one message later. */
        tell(context, true, false);
    }
    decide(rota);
}

void rota_forget(struct context *context) {
    if (!list_linked(&context->contender.in_turns))
        return;
    struct rota *rota = rota_of(context->key.device);
    turns_leave(&rota->turns, &context->contender);
    decide(rota);
}
