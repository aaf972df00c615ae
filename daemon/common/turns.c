#include "daemon/common/turns.h"

#define CLASS_RATIO 16.0
/* The successor waits this many slices for the holder's work to drain, and then runs beside it. */
#define HANDOVER_SLICES 2

void turns_init(struct turns *turns, uint64_t slice) {
    *turns = (struct turns){.slice = slice};
    list_init(&turns->contenders);
}

double turns_boost(int64_t priority) {
    return priority < 0 ? CLASS_RATIO : priority > 0 ? 1 / CLASS_RATIO : 1;
}

static double share_of(const struct turns *turns, const struct contender *contender) {
    double users_total = 0, users_boost = 0;
    list_for_each(other, &turns->contenders, struct contender, in_turns) {
        if (other->user == contender->user) {
            users_total += other->weight * other->boost;
            users_boost = MAX(users_boost, other->boost);
        }
    }
    return contender->user_weight * users_boost * contender->weight * contender->boost /
           users_total;
}

void turns_charge(struct turns *turns, uint64_t now) {
    double elapsed = now > turns->charged_at ? (double)(now - turns->charged_at) : 0, running = 0;
    turns->charged_at = MAX(now, turns->charged_at);
    list_for_each(contender, &turns->contenders, struct contender, in_turns)
        running += contender->running;
    list_for_each(contender, &turns->contenders, struct contender, in_turns)
        if (contender->running)
            contender->charged += elapsed / running / share_of(turns, contender);
}

void turns_join(struct turns *turns, struct contender *contender) {
    contender->charged = MAX(contender->charged, turns->floor);
    list_append(&turns->contenders, &contender->in_turns);
}

void turns_leave(struct turns *turns, struct contender *contender) {
    list_remove(&contender->in_turns);
    if (turns->holder == contender)
        turns->holder = NULL;
}

struct contender *turns_decide(struct turns *turns, uint64_t now) {
    struct contender *least = NULL, *holder = turns->holder;
    list_for_each(contender, &turns->contenders, struct contender, in_turns)
        if (!least || contender->charged < least->charged)
            least = contender;
    if (!least)
        return NULL;
    turns->floor = MAX(turns->floor, least->charged);

    if (holder && holder != least) {
        double share = MAX(share_of(turns, holder), share_of(turns, least));
        if (!turns->yielding_since &&
            holder->charged - least->charged < (double)turns->slice / share)
            return holder;
        turns->yielding_since = turns->yielding_since ? turns->yielding_since : now;
        if (holder->running && now - turns->yielding_since < HANDOVER_SLICES * turns->slice)
            return NULL;
    }
    turns->yielding_since = 0;
    return turns->holder = least;
}
