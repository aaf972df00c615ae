#include "daemon/context/rpc/methods/borrow.h"

#include "daemon/context/session/loan.h"
#include "util/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* A lender answers at once, unless it is being replaced. */
#define ANSWER_MILLISECONDS 1
#define RETRY_MILLISECONDS 10
#define PATIENCE (60 * SECOND)

struct search {
    struct call call;
    char name[SHARE_TEXT_LIMIT + 1], label[SHARE_TEXT_LIMIT + 1];
    struct handle *handle; /* NULL unless it borrows */
    uint64_t deadline;
    int lease;
    struct rpc_call locate;
    uv_timer_t timer;
    struct import import;
};

static void on_closed(uv_handle_t *timer) {
    free(CONTAINER_OF(timer, struct search, timer));
}

static void finish(struct search *search, const wire_buffer *result, const struct error *error) {
    struct session *session = search->call.session;
    if (error && search->handle && !session->closed)
        handle_table_remove(&session->handles, search->handle);
    fd_close(&search->lease);
    if (error)
        call_finish_failed(&search->call, error);
    else
        call_finish(&search->call, result, NULL);
    uv_close((uv_handle_t *)&search->timer, on_closed);
}

static void on_imported(struct import *import, struct buffer *buffer, const struct error *failure) {
    struct search *search = CONTAINER_OF(import, struct search, import);
    SCOPED_ERROR(error);
    if (buffer && search->call.session->closed)
        error_set(&error, STATUS_CANCELLED, "the client has gone");
    else if (buffer && loan_begin(buffer, fd_take(&search->lease), search->label, &error))
        handle_bind(search->handle, &buffer->object);
    if (!buffer || error.status != STATUS_OK) {
        object_release(buffer ? &buffer->object : NULL);
        finish(search, NULL, buffer ? &error : failure);
        return;
    }
    wire_buffer info = buffer_describe(buffer);
    finish(search, &info, NULL);
}

static void ask(struct search *search);

static void on_retry(uv_timer_t *timer) {
    ask(CONTAINER_OF(timer, struct search, timer));
}

static void continue_later(struct search *search, uv_timer_cb next, uint64_t milliseconds) {
    SCOPED_ERROR(error);
    if (clock_now() < search->deadline && !search->call.session->closed) {
        uv_timer_start(&search->timer, next, milliseconds, 0);
        return;
    }
    error_set(&error, STATUS_TIMED_OUT, "the context that may hold '%s' does not answer",
              search->name);
    finish(search, NULL, &error);
}

static void read_answer(uv_timer_t *timer) {
    struct search *search = CONTAINER_OF(timer, struct search, timer);
    struct session *session = search->call.session;
    wire_storage *storage = &search->import.storage;
    SCOPED_ZONE(zone);
    SCOPED_ERROR(error);
    int fd = -1;
    enum loan_answer answer =
        zone ? loan_read_answer(search->lease, storage, &fd, zone, &error) : LOAN_PENDING;
    if (answer == LOAN_PENDING) {
        continue_later(search, read_answer, ANSWER_MILLISECONDS);
    } else if (answer == LOAN_UNANSWERED) {
        continue_later(search, on_retry, RETRY_MILLISECONDS);
    } else if (answer == LOAN_REFUSED) {
        finish(search, NULL, &error);
    } else {
        snprintf(search->label, sizeof search->label, "%s",
                 storage->buffer.label ? storage->buffer.label : "");
        search->import.done = on_imported;
        search->import.pool = session->pool;
        import_start(&search->import, session->context, fd);
    }
}

static void refuse(struct search *search, const char *places) {
    const struct context *context = search->call.session->context;
    SCOPED_ERROR(error);
    if (context->isolated && !search->handle)
        error_set(&error, STATUS_NOT_FOUND,
                  "this client is isolated, so it can only open others' buffers, and has no '%s'",
                  search->name);
    else
        error_set(&error, STATUS_NOT_FOUND, "nothing is published as '%s' in context '%s' on %s",
                  search->name, context->name, context->device.id);
    if (*places)
        error_append(&error, "; it is in %s%s", places,
                     context->isolated ? ", so connect there without isolation" : "");
    finish(search, NULL, &error);
}

static void on_located(struct rpc_call *locate, const void *result, const struct error *error) {
    struct search *search = CONTAINER_OF(locate, struct search, locate);
    const wire_whereabouts *found = result;
    if (!found)
        finish(search, NULL, error);
    else if (found->is_asked)
        read_answer(&search->timer);
    else if (found->is_unsure)
        continue_later(search, on_retry, RETRY_MILLISECONDS);
    else
        refuse(search, found->places);
}

static void ask(struct search *search) {
    SCOPED_ERROR(error);
    int ends[2] = {-1, -1};
    fd_close(&search->lease);
    bool ok = !search->handle || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ||
              fail_errno(&error, "cannot create a socket");
    SCOPED_FD theirs = ends[1];
    search->lease = ends[0];
    if (!ok || !rpc_request(search->call.session->context->config.supervisor, &search->locate,
                            method_locate(), &(struct locate_params){search->name, theirs >= 0},
                            theirs, &error))
        finish(search, NULL, &error);
}

/* Without an id it only asks. */
static bool search_start(struct call *call, const uint64_t *id, const char *name,
                         struct error *error) {
    struct handle_table *handles = &call->session->handles;
    if (strlen(name) > SHARE_TEXT_LIMIT)
        return fail(error, STATUS_NOT_FOUND, "no name has more than %d bytes", SHARE_TEXT_LIMIT);
    struct search *search = malloc(sizeof *search);
    if (!search)
        return fail_no_memory(error);
    *search = (struct search){
        .deadline = clock_now() + PATIENCE, .lease = -1, .locate.on_reply = on_located};
    if (id && !(search->handle = handle_table_reserve(handles, *id, error))) {
        free(search);
        return false;
    }
    snprintf(search->name, sizeof search->name, "%s", name);
    uv_timer_init(call->session->context->config.loop, &search->timer);
    call_park(&search->call, call, true);
    ask(search);
    return true;
}

bool borrow(struct call *call, uint64_t id, const char *name, struct error *error) {
    return search_start(call, &id, name, error);
}

bool refuse_missing(struct call *call, const char *name, struct error *error) {
    return search_start(call, NULL, name, error);
}
