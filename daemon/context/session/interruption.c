#include "daemon/context/session/interruption.h"

#include "daemon/context/session/buffer.h"
#include "daemon/context/session/capture.h"
#include "daemon/context/session/module.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A program with many buffers is told of the first ones. */
#define LOST_SIZE_LIMIT (16 * KIB)

struct cut_call {
    uint64_t stream;
    char what[120];
};

static void note_work(struct interruption *interruption, const struct queue *queue) {
    list_for_each(op, &queue->inflight, struct op, in_queue) {
        struct cut_call call = {queue->stream};
        snprintf(call.what, sizeof call.what, "%s", op->label);
        if (op->changes_memory)
            bytes_append(&interruption->half_done, &call, sizeof call);
    }
}

void session_interrupt(struct session *session, const char *reason) {
    struct sched_client *sched = &session->sched;
    if (sched->interruption)
        return;
    list_for_each(queue, &sched->queues.active, struct queue, in_active)
        note_work(&session->interruption, queue);
    SCOPED_ERROR(error);
    error_set(&error, STATUS_CONTEXT_LOST, "%s", reason);
    captures_invalidate(session, &error);
    struct failure *failure = failure_new(&error);
    sched_client_interrupt(sched, failure);
    failure_release(failure);
}

void session_note_loss(struct session *session, const char *format, ...) {
    struct bytes *lost = &session->interruption.lost;
    va_list arguments;
    va_start(arguments, format);
    SCOPED_TEXT text = text_format_list(format, arguments);
    va_end(arguments);
    if (text && bytes_size(lost) < LOST_SIZE_LIMIT)
        bytes_append(lost, text, strlen(text) + 1);
}

static const char *image_state_beyond_reach(const struct image *image) {
    if (image->code->may_use_heap)
        return "what its kernels have taken with malloc is gone";
    if (image->program.stores_addresses)
        return "the addresses of variables or functions that its kernels have stored are wrong";
    return image->program.is_stateless || image->program.lists_all_state
               ? NULL
               : "its static variables have their initial values again";
}

/* A template's later instances have images of their own. */
static const char *state_beyond_reach(const struct module *module) {
    list_for_each(image, &module->images, struct image, in_module) {
        const char *loss = module->has_run ? image_state_beyond_reach(image) : NULL;
        if (loss)
            return loss;
    }
    return NULL;
}

bool session_would_lose_state(struct session *session, bool notes) {
    bool loses = sched_client_is_within_group(&session->sched);
    list_for_each(module, &session->modules, struct module, in_session) {
        const char *loss = state_beyond_reach(module);
        loses |= loss != NULL;
        if (loss && notes)
            session_note_loss(session, "%s: %s", module->source.name, loss);
    }
    if (variable_copies_miss_published(session)) {
        loses = true;
        if (notes)
            session_note_loss(session, "a published variable may have an earlier value");
    }
    /* Variables move, which the successor notes. */
    for (const struct handle *handle = NULL;
         !notes && (handle = handle_table_next(&session->handles, handle, &buffer_type));)
        loses |= handle->addressed_at && ((const struct buffer *)handle->object)->module;
    return loses;
}

/* A program reads a function's address from such a variable, to pass it to kernels. */
static bool note_moved_initializers(struct session *session, const struct module *module) {
    const struct image *image = module->variables;
    bool any = false;
    for (size_t i = 0; image && i < image->program.variables.count; i++) {
        if (!image->variables[i].is_looked_up || !image->variables[i].had_other_initial)
            continue;
        any = true;
        session_note_loss(session, "%s: an address that was read from '%s' is wrong now",
                          module->source.name, image->program.variables.items[i].param.name);
    }
    return any;
}

bool session_note_moved_addresses(struct session *session) {
    bool any = false;
    list_for_each(module, &session->modules, struct module, in_session)
        any |= note_moved_initializers(session, module);
    for (struct handle *handle = NULL;
         (handle = (struct handle *)handle_table_next(&session->handles, handle, &buffer_type));) {
        const struct buffer *buffer = (const struct buffer *)handle->object;
        if (!handle->addressed_at || !buffer->has_moved)
            continue;
        any = true;
        session_note_loss(session, "buffer %" PRIu64 "%s has moved from the address that was taken",
                          handle->id, buffer->module ? ", a module's variable," : "");
    }
    return any;
}

static bool describe(const struct session *session, wire_interruption *report, msgpack_zone *zone) {
    const struct interruption *interruption = &session->interruption;
    const struct cut_call *calls = (const void *)bytes_data(&interruption->half_done);
    size_t count = bytes_size(&interruption->half_done) / sizeof *calls;
    size_t size = bytes_size(&interruption->lost);
    const char *reason = error_text(&session->sched.interruption->error);
    wire_cut_call *half_done = zone_allocate(zone, count, sizeof *half_done);
    wire_text *lost = zone_allocate(zone, size, sizeof *lost);
    const char *texts = zone_text(zone, size ? bytes_data(&interruption->lost) : "", size);
    *report = (wire_interruption){zone_text(zone, reason, strlen(reason)),
                                  {count, half_done},
                                  session->sched.dropped,
                                  {0, lost}};
    if (!half_done || !lost || !texts || !report->reason)
        return false;
    for (size_t at = 0; at < size; at += strlen(texts + at) + 1)
        lost[report->lost.count++] = texts + at;
    for (size_t i = 0; i < count; i++) {
        half_done[i].stream = calls[i].stream;
        if (!(half_done[i].what = zone_text(zone, calls[i].what, strlen(calls[i].what))))
            return false;
    }
    return true;
}

bool session_recover(struct session *session, wire_interruption *report, msgpack_zone *zone,
                     struct error *error) {
    *report = (wire_interruption){""};
    if (!session->sched.interruption)
        return true;
    sched_client_interrupt(&session->sched, NULL);
    if (!describe(session, report, zone))
        return fail_no_memory(error);
    sched_client_recover(&session->sched);
    interruption_clear(&session->interruption);
    return true;
}

char *interruption_explain(const struct interruption *interruption, const char *cause) {
    const struct bytes *lost = &interruption->lost;
    return text_format("%s, which has cost this client something: %s", cause,
                       bytes_size(lost) > 0 ? bytes_data(lost) : "work that had begun is cut off");
}

void interruption_clear(struct interruption *interruption) {
    bytes_clear(&interruption->half_done);
    bytes_clear(&interruption->lost);
}

void interruption_snapshot(struct snapshot *snapshot, struct interruption *interruption) {
    snapshot_bytes(snapshot, &interruption->half_done);
    snapshot_bytes(snapshot, &interruption->lost);
}
