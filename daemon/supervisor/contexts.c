#include "daemon/supervisor/contexts.h"

#include "daemon/common/log.h"
#include "daemon/supervisor/child.h"
#include "daemon/supervisor/compiles.h"
#include "daemon/supervisor/fates.h"
#include "daemon/supervisor/shares.h"
#include "daemon/supervisor/supervisor.h"
#include "proto/text.h"

#include <string.h>
#include <sys/random.h>

/* An empty context stays warm this long, since starting one takes a good part of a second. */
#define LINGER_MILLISECONDS 60000
#define START_MILLISECONDS 120000
#define HANDOVER_ATTEMPTS 3
#define REASON_LIMIT 4096

struct context {
    struct list in_all;
    struct context_key key;
    uint64_t token;
    struct child child;
    struct peer_call start;
    bool ready;
    bool retiring;         /* it takes no new client */
    bool stopped;          /* on our request */
    struct list handovers; /* not yet acknowledged */
    int client_count;      /* a persistent buffer counts as one */
    struct error failure;  /* why it did not start, or its fault */
    uv_timer_t linger;
};

static struct list contexts = LIST_INITIALIZER(contexts);
static bool stopping;

static void stop(struct context *context) {
    context->retiring = context->stopped = true;
    child_stop(&context->child);
}

static void on_linger(uv_timer_t *timer) {
    stop(CONTAINER_OF(timer, struct context, linger));
}

static void linger_if_empty(struct context *context) {
    if (context->client_count == 0 && list_empty(&context->handovers))
        uv_timer_start(&context->linger, on_linger, context->key.isolated ? 0 : LINGER_MILLISECONDS,
                       0);
}

static void count_clients(struct context *context, int change) {
    context->client_count += change;
    supervisor_count_clients(change);
}

static void on_adopted(struct peer_call *call, const void *result, const struct error *error) {
    struct handover *handover = CONTAINER_OF(call, struct handover, call);
    struct context *context = handover->context;
    list_remove(&handover->in_context);
    count_clients(context, result != NULL);
    handover->done(handover, result ? NULL : error);
    linger_if_empty(context);
}

static void offer(struct context *context, struct handover *handover) {
    handover->call = (struct peer_call){.on_reply = on_adopted};
    child_request(&context->child, &handover->call, method_adopt(), &handover->client,
                  handover->fd);
}

static void on_started(struct peer_call *call, const void *result, const struct error *error) {
    struct context *context = CONTAINER_OF(call, struct context, start);
    if (!result) {
        error_copy(&context->failure, error);
        context->retiring = true;
        return;
    }
    context->ready = true;
    if (context->stopped)
        return;
    child_clear_deadline(&context->child);
    list_for_each(handover, &context->handovers, struct handover, in_context)
        offer(context, handover);
}

/* Recorded as early as it is known, since a process can take long to leave the driver. */
static void record_fate(const struct context *context, const char *reason) {
    if (fates_find(context->token, context->key.uid))
        return;
    fates_record(context->token, context->key.uid, reason);
    if (!context->stopped)
        log_line("context '%s' of user %u on %s is lost: %s", context->key.name, context->key.uid,
                 context->key.device->info.id, reason);
}

static void answer_build(void *peer, uint32_t id, const wire_program *program,
                         const struct error *error) {
    peer_reply(peer, id, method_build(), program, error);
}

static void on_call(struct peer *peer, uint32_t id, const struct method *method,
                    const union internal_params *params) {
    struct context *context = CONTAINER_OF(peer, struct context, child.peer);
    if (method == method_build()) {
        compiles_start(&params->build.source, answer_build, peer, id);
    } else if (method == method_published()) {
        count_clients(context, shares_add(&context->key, &params->published.share));
    } else if (method == method_withdrawn()) {
        count_clients(context, shares_remove(&context->key, params->withdrawn.name));
        linger_if_empty(context);
    } else if (method == method_locate()) {
        SCOPED_BYTES(places);
        shares_locate(context->key.uid, params->locate.name, &places);
        peer_reply(peer, id, method, &(wire_text){bytes_text(&places)}, NULL);
    } else if (method == method_departed() && context->client_count > 0) {
        count_clients(context, -1);
        linger_if_empty(context);
    } else if (method == method_fault()) {
        context->retiring = true;
        error_set(&context->failure, STATUS_CONTEXT_LOST, "%.*s", REASON_LIMIT,
                  params->fault.reason);
        record_fate(context, error_text(&context->failure));
    }
}

static void free_context(uv_handle_t *linger) {
    struct context *context = CONTAINER_OF(linger, struct context, linger);
    error_clear(&context->failure);
    free(context);
}

static void on_context_exit(struct child *child, const char *how) {
    struct context *context = CONTAINER_OF(child, struct context, child);
    struct error *failure = &context->failure;
    list_remove(&context->in_all);
    compiles_cancel(&child->peer);
    shares_remove(&context->key, NULL);
    count_clients(context, -context->client_count);
    if (failure->status == STATUS_OK)
        error_set(failure, STATUS_CONTEXT_LOST, "the context process %s%s", how,
                  child->signal == SIGABRT && context->key.device->spec.backend->aborts_on_fault
                      ? ", which is how its runtime reports a kernel's memory fault"
                      : "");
    if (!context->ready)
        error_prefix(failure, "cannot start a context on %s: ", context->key.device->info.id);
    /* Stopping an empty context is no news, and would push other fates out of memory. */
    if (!context->stopped)
        record_fate(context, error_text(failure));

    /* It never saw these clients, so its successor can have them. */
    for (struct handover *handover;
         (handover = list_pop(&context->handovers, struct handover, in_context));) {
        if (context->ready && !stopping && ++handover->attempts < HANDOVER_ATTEMPTS)
            contexts_hand_over(handover);
        else
            handover->done(handover, failure);
    }
    uv_close((uv_handle_t *)&context->linger, free_context);
}

static struct context *context_new(const struct context_key *key, struct error *error) {
    static const struct child_handlers handlers = {on_call, on_context_exit};
    uint64_t token;
    if (getrandom(&token, sizeof token, 0) != sizeof token) {
        error_set_errno(error, "cannot draw a token");
        return NULL;
    }
    struct context *context = malloc(sizeof *context);
    if (!context) {
        error_set_no_memory(error);
        return NULL;
    }
    /* It has 53 bits, so that every language's numbers can hold it. */
    *context =
        (struct context){.key = *key, .token = token >> 11 | 1, .start.on_reply = on_started};
    list_init(&context->handovers);
    list_append(&contexts, &context->in_all);
    uv_timer_init(supervisor_loop(), &context->linger);
    child_spawn(&context->child, supervisor_loop(), "context", &handlers);
    child_set_deadline(&context->child, START_MILLISECONDS, "hung in the driver");
    child_request(
        &context->child, &context->start, method_start(),
        &(struct start_params){key->device->spec_text, context->token, key->name, key->isolated},
        -1);
    return context;
}

static struct context *context_find(const struct context_key *key) {
    if (key->isolated)
        return NULL;
    list_for_each(context, &contexts, struct context, in_all)
        if (context->key.device == key->device && context->key.uid == key->uid &&
            !context->key.isolated && strcmp(context->key.name, key->name) == 0 &&
            !context->retiring && !child_is_ending(&context->child))
            return context;
    return NULL;
}

void contexts_hand_over(struct handover *handover) {
    SCOPED_ERROR(error);
    struct context *context = context_find(&handover->key);
    if (!context && !(context = context_new(&handover->key, &error))) {
        handover->done(handover, &error);
        return;
    }
    uv_timer_stop(&context->linger);
    handover->context = context;
    list_append(&context->handovers, &handover->in_context);
    if (context->ready)
        offer(context, handover);
}

bool contexts_has(uint64_t token, uid_t uid) {
    list_for_each(context, &contexts, struct context, in_all)
        if (context->token == token && context->key.uid == uid)
            return true;
    return false;
}

void contexts_stop(void) {
    stopping = true;
    list_for_each(context, &contexts, struct context, in_all)
        stop(context);
}
