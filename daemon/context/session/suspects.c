#include "daemon/context/session/suspects.h"

#include "daemon/context/session/session.h"
#include "util/clock.h"

#include <string.h>

#define STRIKES 2
/* Longer than a service manager waits before it starts a program again. */
#define MEMORY (600 * SECOND)

static struct suspect *find(struct suspects *suspects, const char *name) {
    for (size_t i = 0; i < suspects->count; i++)
        if (strcmp(suspects->items[i].name, name) == 0)
            return &suspects->items[i];
    return NULL;
}

/* One who was here without work at a fault is no suspect, unless clients of its name keep faulting.
 */
void suspects_judge(struct session *session, bool is_new) {
    const struct suspect *suspect = find(&session->context->suspects, session->name);
    if (suspect && (is_new || suspect->is_spreading))
        session->strikes = suspect->strikes;
    sched_client_set_apart(&session->sched, session->strikes >= STRIKES);
}

static void strike(struct session *session, struct suspects *old, struct suspects *new) {
    const struct suspect *known = find(old, session->name);
    unsigned strikes = MIN((known ? known->strikes : 0) + 1, STRIKES);
    bool is_spreading = known && (known->is_spreading || session->strikes == 0);
    session->strikes = MIN(MAX(session->strikes + 1, strikes), STRIKES);
    if (find(new, session->name) || new->count == SUSPECT_LIMIT)
        return;
    struct suspect *added = &new->items[new->count++];
    memcpy(added->name, session->name, sizeof added->name);
    added->strikes = strikes;
    added->is_convicted = known && known->is_convicted;
    added->is_spreading = is_spreading;
}

void suspects_note_fault(struct context *context) {
    struct suspects new = {clock_now()}, *old = &context->suspects;
    size_t count = 0;
    list_for_each(session, &context->sessions, struct session, in_context) {
        if (session_is_in_device(session)) {
            strike(session, old, &new);
            count++;
        }
    }
    /* With two programs that fault, the one does not clear the other. */
    bool clears = count == 1;
    list_for_each(session, &context->sessions, struct session, in_context)
        if (clears && !session_is_in_device(session) && !session->is_convicted)
            session->strikes = 0;
        else if (clears && session_is_in_device(session))
            session->is_convicted = true;
    for (size_t i = 0; i < old->count && new.count < SUSPECT_LIMIT; i++)
        if ((!clears || old->items[i].is_convicted) && !find(&new, old->items[i].name))
            new.items[new.count++] = old->items[i];
    new.items[0].is_convicted |= clears;
    *old = new;
}

uint64_t suspects_expire(struct context *context) {
    uint64_t age = clock_now() - context->suspects.last_fault;
    if (context->suspects.count > 0 && age < MEMORY)
        return MEMORY - age;
    context->suspects.count = 0;
    list_for_each(session, &context->sessions, struct session, in_context) {
        session->strikes = session->is_convicted = 0;
        sched_client_set_apart(&session->sched, false);
    }
    return 0;
}

void suspects_snapshot(struct snapshot *snapshot, struct suspects *suspects) {
    SNAPSHOT(snapshot, suspects->last_fault);
    SNAPSHOT(snapshot, suspects->count);
    for (size_t i = 0; i < MIN(suspects->count, SUSPECT_LIMIT); i++) {
        snapshot_name(snapshot, suspects->items[i].name, sizeof suspects->items[i].name);
        SNAPSHOT(snapshot, suspects->items[i].strikes);
        SNAPSHOT(snapshot, suspects->items[i].is_convicted);
        SNAPSHOT(snapshot, suspects->items[i].is_spreading);
    }
}
