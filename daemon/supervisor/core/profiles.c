#include "daemon/supervisor/core/profiles.h"

#include "daemon/supervisor/core/supervisor.h"
#include "util/clock.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define PROFILES_PER_USER 4
#define SPAN_LIMIT 32768
#define TEXT_LIMIT 200
#define EXPIRY_MILLISECONDS 10000

static void on_expiry(uv_timer_t *timer) {
    profile_end(CONTAINER_OF(timer, struct profile, expiry));
}

struct profile *profile_start(struct supervisor *supervisor, uid_t uid, struct error *error) {
    unsigned count = 0;
    list_for_each(other, &supervisor->profiles, struct profile, in_all)
        count += other->uid == uid;
    if (count >= PROFILES_PER_USER) {
        error_set(error, STATUS_OVER_LIMIT, "a user records at most %d profiles at once",
                  PROFILES_PER_USER);
        return NULL;
    }
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile || !msgpack_zone_init(&profile->zone, 64 * KIB)) {
        free(profile);
        error_set_no_memory(error);
        return NULL;
    }
    randombytes_buf(&profile->id, sizeof profile->id);
    profile->id = profile->id >> 1 | 1;
    profile->supervisor = supervisor;
    profile->uid = uid;
    list_append(&supervisor->profiles, &profile->in_all);
    uv_timer_init(supervisor->loop, &profile->expiry);
    uv_unref((uv_handle_t *)&profile->expiry);
    return profile;
}

struct profile *profile_find(const struct supervisor *supervisor, uint64_t id) {
    list_for_each(profile, &supervisor->profiles, struct profile, in_all)
        if (profile->id == id)
            return profile;
    return NULL;
}

static void assign(struct client *client, uint64_t id) {
    client->settings.profile = id;
    client->is_outdated = !context_has_started(client->context);
    if (!client->is_outdated)
        client_update_settings(client);
}

void profile_add_client(struct profile *profile, struct client *client) {
    assign(client, profile->id);
}

wire_profile profile_read(const struct profile *profile) {
    wire_profile result = {profile->id,
                           {bytes_size(&profile->spans) / sizeof(wire_span),
                            (const void *)bytes_data(&profile->spans)},
                           profile->dropped};
    list_for_each(client, &profile->supervisor->clients, struct client, in_all)
        result.clients += client->settings.profile == profile->id;
    return result;
}

void profile_forget(struct profile *profile) {
    bytes_clear(&profile->spans);
    msgpack_zone_clear(&profile->zone);
    profile->dropped = 0;
    uv_timer_start(&profile->expiry, on_expiry, EXPIRY_MILLISECONDS, 0);
}

static void free_profile(uv_handle_t *timer) {
    free(CONTAINER_OF(timer, struct profile, expiry));
}

void profile_end(struct profile *profile) {
    list_remove(&profile->in_all);
    list_for_each(client, &profile->supervisor->clients, struct client, in_all)
        if (client->settings.profile == profile->id)
            assign(client, 0);
    bytes_clear(&profile->spans);
    msgpack_zone_destroy(&profile->zone);
    uv_close((uv_handle_t *)&profile->expiry, free_profile);
}

static const char *keep(struct profile *profile, const char *text) {
    return zone_text(&profile->zone, text, strnlen(text, TEXT_LIMIT));
}

static void add(const struct client *client, wire_span span) {
    struct profile *profile = profile_find(client->context->supervisor, client->settings.profile);
    if (!profile)
        return;
    profile->dropped += span.dropped;
    if (!*span.kind)
        return;
    span.dropped = 0;
    span.client = client->settings.client;
    span.pid = client->settings.pid;
    if (bytes_size(&profile->spans) < SPAN_LIMIT * sizeof span &&
        (span.kind = keep(profile, span.kind)) && (span.name = keep(profile, span.name)) &&
        (span.client_name = keep(profile, client->name)) &&
        bytes_reserve(&profile->spans, sizeof span))
        bytes_append(&profile->spans, &span, sizeof span);
    else
        profile->dropped++;
}

void profiles_add_spans(const struct context *context, const struct spans_params *params) {
    const struct client *client = NULL;
    for (size_t i = 0; i < params->spans.count; i++) {
        const wire_span *span = &params->spans.items[i];
        if (!client || client->settings.client != span->client)
            client = client_find(context, span->client);
        if (client)
            add(client, *span);
    }
}

void profiles_note_pause(const struct context *context, uint64_t since) {
    wire_span span = {.kind = "pause",
                      .name = "the context moves to a new process",
                      .start_ns = since,
                      .duration_ns = clock_now() - since};
    list_for_each(client, &context->supervisor->clients, struct client, in_all)
        if (client->context == context)
            add(client, span);
}
