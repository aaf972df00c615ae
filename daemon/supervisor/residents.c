#include "daemon/supervisor/residents.h"

#include "daemon/common/log.h"
#include "daemon/supervisor/control.h"
#include "daemon/supervisor/supervisor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A context that does not answer by then is listed with its last figures. */
#define CENSUS_MILLISECONDS 1000
#define EVICTION_GRACE_US 2000000

static struct list residents = LIST_INITIALIZER(residents);
static struct list listings = LIST_INITIALIZER(listings);
static uv_timer_t census_timer;
static unsigned uncounted; /* contexts */

struct resident *resident_add(struct context *context, struct handover *handover,
                              struct error *error) {
    static uint64_t last_id;
    struct resident *resident = malloc(sizeof *resident);
    if (!resident) {
        error_set_no_memory(error);
        return NULL;
    }
    handover->terms.client = ++last_id;
    *resident =
        (struct resident){.context = context, .user = handover->user, .terms = handover->terms};
    memcpy(resident->name, handover->name, sizeof resident->name);
    list_append(&residents, &resident->in_all);
    resident->user->clients++;
    resident->user->reserved_units += resident->terms.reserve_units;
    return resident;
}

struct resident *resident_find(const struct context *context, uint64_t id) {
    list_for_each(resident, &residents, struct resident, in_all)
        if (resident->terms.client == id && (!context || resident->context == context))
            return resident;
    return NULL;
}

void resident_remove(struct resident *resident) {
    resident->user->clients--;
    resident->user->reserved_units -= resident->terms.reserve_units;
    list_remove(&resident->in_all);
    free(resident);
}

static bool may_see(const struct identity *asker, const struct resident *resident) {
    return resident->user->uid == asker->uid || policy_is_admin(supervisor_policy(), asker);
}

CONTROL_HANDLER(evict) {
    const struct identity *asker = request->asker;
    uint64_t id = params->client;
    const struct resident *resident = resident_find(NULL, id);
    if (!resident || !resident->context->ready || !may_see(asker, resident))
        return fail(error, STATUS_NOT_FOUND,
                    "evict: there is no client %" PRIu64 " that user %u may end", id, asker->uid);
    /* Ending a kernel ends its context, which in a group's is for the admin to decide. */
    bool may_end_context =
        !resident->context->key.shared || policy_is_admin(supervisor_policy(), asker);
    char reason[80];
    snprintf(reason, sizeof reason, "this client was evicted by user %u (process %d)", asker->uid,
             asker->pid);
    log_line("user %u evicts client %" PRIu64 ", '%s' (process %" PRIu64 " of user %u)", asker->uid,
             id, resident->name, resident->terms.pid, resident->user->uid);
    peer_notify(&resident->context->child.peer, method_evict_client(),
                &(struct evict_client_params){id, reason, may_end_context ? EVICTION_GRACE_US : 0});
    request_reply(request, &(wire_nothing){0}, NULL);
    return true;
}

static wire_client describe(const struct resident *resident) {
    const wire_terms *terms = &resident->terms;
    const wire_usage *usage = &resident->usage;
    const struct context_key *key = &resident->context->key;
    return (wire_client){terms->client,        terms->pid,           terms->uid,
                         resident->name,       key->device->info.id, key->name,
                         usage->device_memory, usage->pinned_memory, usage->queued,
                         usage->gpu_us,        terms->priority,      terms->weight,
                         usage->reserved_units};
}

static void answer(struct request *request) {
    size_t count = 0;
    list_for_each(resident, &residents, struct resident, in_all)
        count++;
    wire_client *clients = calloc(count + 1, sizeof *clients);
    wire_client_list list = {{0, clients}};
    list_for_each(resident, &residents, struct resident, in_all)
        if (clients && may_see(request->asker, resident))
            clients[list.clients.count++] = describe(resident);
    request_reply(request, clients ? &list : NULL, &(struct error){STATUS_OUT_OF_MEMORY, NULL});
    free(clients);
}

static void answer_all(uv_timer_t *timer) {
    (void)timer;
    list_for_each(request, &listings, struct request, in_waiting)
        answer(request);
}

static void end_count(struct context *context) {
    if (context->counting && --uncounted == 0)
        uv_timer_start(&census_timer, answer_all, 0, 0);
    context->counting = false;
}

static void on_counted(struct peer_call *call, const void *result, const struct error *error) {
    (void)error;
    struct context *context = CONTAINER_OF(call, struct context, census);
    const wire_census *census = result;
    /* Both lists are oldest first. */
    size_t at = 0;
    list_for_each(resident, &residents, struct resident, in_all) {
        if (!census || resident->context != context)
            continue;
        while (at < census->usages.count &&
               census->usages.items[at].client < resident->terms.client)
            at++;
        if (at < census->usages.count && census->usages.items[at].client == resident->terms.client)
            resident->usage = census->usages.items[at];
    }
    end_count(context);
}

CONTROL_HANDLER(clients) {
    (void)params, (void)error;
    if (!census_timer.loop)
        uv_timer_init(supervisor_loop(), &census_timer);
    list_append(&listings, &request->in_waiting);
    list_for_each(resident, &residents, struct resident, in_all) {
        struct context *context = resident->context;
        if (context->counting || !context->ready || !may_see(request->asker, resident))
            continue;
        context->counting = true;
        uncounted++;
        context->census.on_reply = on_counted;
        child_request(&context->child, &context->census, method_census(),
                      &(struct census_params){0}, -1);
    }
    if (uncounted == 0 || !uv_is_active((uv_handle_t *)&census_timer))
        uv_timer_start(&census_timer, answer_all, uncounted ? CENSUS_MILLISECONDS : 0, 0);
    return true;
}

void residents_remove_all(struct context *context) {
    list_for_each(resident, &residents, struct resident, in_all)
        if (resident->context == context)
            resident_remove(resident);
    end_count(context);
}
