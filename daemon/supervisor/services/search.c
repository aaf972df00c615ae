#include "daemon/supervisor/services/search.h"

#include "daemon/conv/provider.h"
#include "daemon/ipc/log.h"
#include "daemon/supervisor/core/clients.h"
#include "daemon/supervisor/services/cache/cache.h"
#include "util/text.h"

#define CACHE_KIND "find"

struct find {
    struct list in_all;
    struct search *search;
    struct context *context;
    uint64_t client;
    uint32_t id; /* 0 until a successor has asked again */
    struct user *user;
    struct problem problem;
    char library[LIBRARY_TEXT_SIZE];
    bool uses_cache;
    struct digest key;
    struct cache_lookup lookup;
    struct measurement measurement;
    struct error library_problem; /* set when it is measured again, without the library */
};

void search_init(struct search *search, struct cache *cache, struct compile_queue *compiles) {
    search->cache = cache;
    search_pool_init(&search->pool, compiles);
    list_init(&search->finds);
}

static void find_free(struct find *find) {
    cache_cancel(&find->lookup);
    search_pool_cancel(&find->measurement);
    list_remove(&find->in_all);
    error_clear(&find->library_problem);
    free(find);
}

static void answer(struct find *find, const wire_findings *findings, const struct error *error) {
    if (find->id)
        rpc_reply(&find->context->child.peer, find->id, method_find(), findings, error);
    find_free(find);
}

static void measure(struct find *find) {
    search_pool_measure(&find->search->pool, find->user, find->context->key.device,
                        &find->measurement);
}

/* Equal finds that wait get the findings too, even if the cache has no room. */
static void store(const struct find *find, wire_findings findings) {
    const struct problem *problem = &find->problem;
    SCOPED_TEXT name =
        text_format("%s %s * %s", scalar_name(problem->input.type),
                    lengths_text(problem->input.lengths, problem->input.rank).text,
                    lengths_text(problem->weights.lengths, problem->input.rank).text);
    findings.cached = true;
    cache_put(find->search->cache, find->user, &find->key,
              (struct label){CACHE_KIND, name ? name : "", find->context->key.device->info.arch},
              wire_findings_type(), &findings);
    list_for_each(other, &find->search->finds, struct find, in_all)
        if (other != find && other->uses_cache && other->user == find->user &&
            digest_equal(&other->key, &find->key))
            answer(other, &findings, NULL);
}

static void on_measured(struct measurement *measurement, const wire_findings *measured,
                        const struct error *error) {
    struct find *find = CONTAINER_OF(measurement, struct find, measurement);
    if (!measured && error->status == STATUS_DEVICE_ERROR && *measurement->question.library) {
        log_line("warning: a find of user %u does without %s: %s", find->user->uid, find->library,
                 error_text(error));
        error_copy(&find->library_problem, error);
        measurement->question.library = "";
        measure(find);
        return;
    }
    if (!measured) {
        answer(find, NULL, error);
        return;
    }
    wire_findings findings = *measured;
    if (find->library_problem.status != STATUS_OK) {
        findings.library_problem = error_text(&find->library_problem);
        findings.retry_room = 1;
    }
    if (find->uses_cache)
        store(find, findings);
    answer(find, &findings, NULL);
}

static bool is_worth_repeating(const wire_findings *findings, const struct user *user) {
    uint64_t limit = user->limits.device_memory;
    uint64_t held = MIN(quota_table_total(user->quotas, RESOURCE_DEVICE_MEMORY), limit);
    return findings->retry_room > 0 && findings->retry_room <= limit - held;
}

static void on_looked_up(struct cache_lookup *lookup, const void *findings) {
    struct find *find = CONTAINER_OF(lookup, struct find, lookup);
    if (findings && !is_worth_repeating(findings, find->user))
        answer(find, findings, NULL);
    else
        measure(find);
}

static struct find *find_new(struct search *search, struct context *context, uint32_t id,
                             const struct find_params *params, struct error *error) {
    const struct client *client = client_find(context, params->client);
    struct problem problem;
    if (!client) {
        error_set(error, STATUS_CANCELLED, "the client has gone");
        return NULL;
    }
    if (!problem_from_wire(&problem, &params->question.problem, params->question.is_matmul, error))
        return NULL;
    struct find *find = malloc(sizeof *find);
    if (!find) {
        error_set_no_memory(error);
        return NULL;
    }
    *find = (struct find){.search = search,
                          .client = params->client,
                          .context = context,
                          .id = id,
                          .user = client->user,
                          .problem = problem,
                          .uses_cache = !params->no_cache,
                          .lookup = {wire_findings_type(), on_looked_up}};
    bool plain = params->question.plain;
    snprintf(find->library, sizeof find->library, "%s", plain ? "" : params->question.library);
    wire_question question = {problem_to_wire(&find->problem), find->library, plain,
                              problem_is_matmul(&find->problem)};
    const wire_device *device = &context->key.device->info;
    find->measurement = (struct measurement){question, on_measured};
    find->key = cache_key(CACHE_KIND, wire_find_key_type(),
                          &(wire_find_key){GPUD_RELEASE, device->name, device->arch,
                                           device->compute_units, question});
    list_append(&search->finds, &find->in_all);
    return find;
}

static struct find *find_begun(const struct find *again) {
    list_for_each(find, &again->search->finds, struct find, in_all)
        if (!find->id && find != again && find->client == again->client &&
            find->uses_cache == again->uses_cache && digest_equal(&find->key, &again->key))
            return find;
    return NULL;
}

void search_find(struct search *search, struct context *context, uint32_t id,
                 const struct find_params *params) {
    SCOPED_ERROR(error);
    struct find *find = find_new(search, context, id, params, &error);
    struct find *begun = find ? find_begun(find) : NULL;
    if (!find) {
        rpc_reply(&context->child.peer, id, method_find(), NULL, &error);
    } else if (begun) {
        begun->id = id;
        find_free(find);
    } else if (find->uses_cache) {
        cache_get(search->cache, find->user, &find->key, &find->lookup);
    } else {
        measure(find);
    }
}

void search_move(struct search *search, const struct context *from, struct context *to) {
    list_for_each(find, &search->finds, struct find, in_all) {
        if (find->context == from) {
            find->context = to;
            find->id = 0;
        }
    }
}

void search_cancel(struct search *search, const struct context *context, uint64_t client) {
    /* Cancelling one find can end others, so they are first moved to a list that is safe to pop. */
    struct list due = LIST_INITIALIZER(due);
    list_for_each(find, &search->finds, struct find, in_all) {
        if (find->context == context && (client == 0 || find->client == client)) {
            list_remove(&find->in_all);
            list_append(&due, &find->in_all);
        }
    }
    for (struct find *find; (find = list_pop(&due, struct find, in_all));) {
        if (client == 0)
            find_free(find);
        else
            answer(find, NULL, &(struct error){STATUS_CANCELLED, NULL});
    }
}
