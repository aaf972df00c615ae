/* `run`: a launch that brings its own buffers. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/session/buffer.h"
#include "daemon/context/session/capture.h"
#include "daemon/context/session/enqueue.h"
#include "daemon/context/session/module.h"
#include "daemon/context/session/transfer.h"
#include "proto/codec.h"

#include <string.h>

struct array {
    struct run *run;
    wire_array given;
    wire_any *argument;
    struct handle *handle;
    struct buffer_range range;
    wire_bytes *output; /* NULL unless it is returned */
    bool has_arrived;
};

/* All of it lives in its own zone. */
struct run {
    msgpack_zone *zone;
    struct call call;
    struct run_params params;
    struct array *arrays;
    size_t array_count, allocated;
    wire_outputs outputs;
    struct buffer_request request;
    unsigned downloads; /* that have not ended */
    bool is_done;       /* the last of its work is done */
    struct error error;
};

static void finish(struct run *run) {
    struct session *session = run->call.session;
    for (size_t i = 0; i < run->allocated && !session->closed; i++)
        (run->is_done ? handle_table_remove_unused : handle_table_remove)(&session->handles,
                                                                          run->arrays[i].handle);
    call_finish(&run->call, &run->outputs, run->error.status == STATUS_OK ? NULL : &run->error);
    error_clear(&run->error);
    msgpack_zone_free(run->zone);
}

static void on_downloaded(void *owner, struct queue *queue, const void *data, size_t size,
                          struct failure *failure) {
    (void)queue;
    struct array *array = owner;
    struct run *run = array->run;
    array->has_arrived = !failure;
    if (!failure)
        memcpy((void *)array->output->data, data, size);
    if (--run->downloads == 0)
        finish(run);
}

/* The last download is an empty one, which acts as the wait. */
static void on_waited(void *owner, struct queue *queue, const void *data, size_t size,
                      struct failure *failure) {
    (void)data, (void)size;
    struct run *run = owner;
    run->is_done = !failure;
    if (failure) {
        error_copy(&run->error, &failure->error);
        queue_report(queue, failure);
    }
    if (--run->downloads == 0)
        finish(run);
}

static void array_snapshot(struct snapshot *snapshot, struct run *run, struct array *array) {
    wire_bytes *outputs = (wire_bytes *)run->outputs.arrays.items;
    array->run = run;
    handle_snapshot(snapshot, &array->handle);
    handle_table_restore(snapshot, &run->call.session->handles, array->handle);
    if (!snapshot_number(snapshot, array->output != NULL))
        return;
    size_t size = snapshot_number(snapshot, array->output ? array->output->size : 0);
    if (!array->output) {
        array->output = &outputs[run->outputs.arrays.count++];
        *array->output =
            (wire_bytes){snapshot_need(snapshot, zone_reserve(run->zone, size + 1)), size};
    }
    SNAPSHOT(snapshot, array->has_arrived);
    snapshot_raw(snapshot, (void *)array->output->data, array->has_arrived ? size : 0);
}

/* For one that has queued its work. */
static void snapshot_run(struct snapshot *snapshot, void **owner) {
    if (!snapshot_ref(snapshot, owner))
        return;
    struct run *run = *owner;
    size_t count = snapshot_number(snapshot, run ? run->array_count : 0);
    if (!run) {
        msgpack_zone *zone = snapshot_need(snapshot, msgpack_zone_new(4 * KIB));
        *owner = run = snapshot_add(snapshot, zone_allocate(zone, 1, sizeof *run), NULL);
        run->zone = zone;
        run->allocated = run->array_count = count;
        run->arrays = snapshot_need(snapshot, zone_allocate(zone, count, sizeof *run->arrays));
        run->outputs.arrays.items =
            snapshot_need(snapshot, zone_allocate(zone, count, sizeof(wire_bytes)));
    }
    call_snapshot(snapshot, &run->call);
    SNAPSHOT(snapshot, run->downloads);
    snapshot_error(snapshot, &run->error);
    for (size_t i = 0; i < count; i++)
        array_snapshot(snapshot, run, &run->arrays[i]);
}

static void snapshot_array(struct snapshot *snapshot, void **owner) {
    const struct array *array = *owner;
    void *run = array ? array->run : NULL;
    snapshot_run(snapshot, &run);
    *owner = ((struct run *)run)->arrays +
             snapshot_number(snapshot, array ? (size_t)(array - array->run->arrays) : 0);
}

static const struct download_ops array_ops = {on_downloaded, snapshot_array};
static const struct download_ops run_ops = {on_waited, snapshot_run};
SNAPSHOT_CONSTANT(array_ops);
SNAPSHOT_CONSTANT(run_ops);

static bool push_downloads(struct run *run, struct stream *stream, struct error *error) {
    for (size_t i = 0; i < run->array_count; i++) {
        struct array *array = &run->arrays[i];
        if (array->output && !download_push(stream->queue, &array->range, array->output->size,
                                            &array_ops, array, error))
            return false;
        run->downloads += array->output != NULL;
    }
    if (!download_push(stream->queue, &(struct buffer_range){.address = ""}, 0, &run_ops, run,
                       error))
        return false;
    run->downloads++;
    return true;
}

/* The ids are looked up again, since the client may have freed them meanwhile. */
static bool push_all(struct run *run, struct error *error) {
    struct session *session = run->call.session;
    const struct run_params *given = &run->params;
    struct launch_params params = {.args = {given->args.count, given->args.items},
                                   .grid = given->grid,
                                   .threads = given->threads,
                                   .block = given->block,
                                   .shared_bytes = given->shared_bytes,
                                   .start = given->start,
                                   .stop = given->stop,
                                   .cooperative = given->cooperative};
    struct stream *stream = session_stream(session, given->stream, error);
    const struct kernel *kernel =
        stream && capture_forbid(stream, "a run", error)
            ? handle_table_get(&session->handles, given->kernel, &kernel_type, error)
            : NULL;
    struct prepared_launch launch;
    if (!kernel || !launch_prepare(session, session_lookup(session), kernel->function, &params,
                                   &launch, error))
        return false;
    call_commit(&run->call);
    for (size_t i = 0; i < run->array_count; i++) {
        const struct array *array = &run->arrays[i];
        if (!upload_push(stream->queue, &array->range, array->given.data.data,
                         array->given.data.size, error)) {
            op_free(&launch.op->op);
            return false;
        }
    }
    return stream_launch(stream, &launch, error) && push_downloads(run, stream, error);
}

static void abandon(struct run *run) {
    error_prefix(&run->error, "run: ");
    if (run->downloads == 0)
        finish(run);
}

static void on_allocated(struct buffer_request *request, struct buffer *buffer,
                         const struct error *error);

static void proceed(struct run *run) {
    if (run->allocated < run->array_count)
        buffer_create(&run->request, run->call.session, run->arrays[run->allocated].given.size,
                      run->call.session->checked ? BUFFER_GUARDED : 0, on_allocated);
    else if (!push_all(run, &run->error))
        abandon(run);
}

static void on_allocated(struct buffer_request *request, struct buffer *buffer,
                         const struct error *error) {
    struct run *run = CONTAINER_OF(request, struct run, request);
    struct session *session = run->call.session;
    struct array *array = &run->arrays[run->allocated];
    if (error)
        error_copy(&run->error, error);
    else if (!session->closed)
        array->handle = handle_table_reserve_unnamed(&session->handles, &run->error);
    if (!array->handle) {
        object_release(buffer ? &buffer->object : NULL);
        abandon(run);
        return;
    }
    handle_bind(array->handle, &buffer->object);
    array->range = buffer_range_at(buffer, 0);
    *array->argument = (wire_any){MSGPACK_OBJECT_BIN,
                                  {.bin = {sizeof(void *), (const char *)&array->range.address}}};
    run->allocated++;
    proceed(run);
}

static bool add_array(struct run *run, wire_any *argument, size_t *output_size,
                      struct error *error) {
    struct array *array = &run->arrays[run->array_count++];
    *array = (struct array){.run = run, .argument = argument};
    wire_array *given = &array->given;
    if (!decode_value(argument, wire_array_type(), given, run->zone, error))
        return false;
    given->size = MAX(given->size, given->data.size);
    if (!given->out)
        return true;
    if (given->size > PAYLOAD_LIMIT - *output_size)
        return fail(error, STATUS_OVER_LIMIT, "the arrays to return are more than %zu MiB",
                    PAYLOAD_LIMIT / MIB);
    *output_size += given->size;
    array->output = (wire_bytes *)&run->outputs.arrays.items[run->outputs.arrays.count++];
    *array->output = (wire_bytes){msgpack_zone_malloc(run->zone, given->size + 1), given->size};
    return array->output->data || fail_no_memory(error);
}

static bool plan(struct run *run, const struct function *function, const struct run_params *params,
                 struct error *error) {
    size_t count = MIN(params->args.count, function->info.signature.params.count), output_size = 0;
    run->arrays = zone_allocate(run->zone, count, sizeof *run->arrays);
    run->outputs.arrays.items = zone_allocate(run->zone, count, sizeof(wire_bytes));
    if (!run->arrays || !run->outputs.arrays.items)
        return fail_no_memory(error);
    if (!wire_clone(&method_run()->params, params, &run->params, run->zone, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        wire_any *argument = (wire_any *)&run->params.args.items[i];
        if (argument->type == MSGPACK_OBJECT_MAP && function->classes[i].takes_pointer &&
            !add_array(run, argument, &output_size, error))
            return fail_within(error, "argument %zu: ", i + 1);
    }
    return true;
}

HANDLER(run) {
    const struct kernel *kernel =
        handle_table_get(&call->session->handles, params->kernel, &kernel_type, error);
    if (!kernel)
        return false;
    msgpack_zone *zone = msgpack_zone_new(4 * KIB);
    struct run *run = zone ? zone_allocate(zone, 1, sizeof *run) : NULL;
    if (run)
        run->zone = zone;
    if (!(run || fail_no_memory(error)) || !plan(run, kernel->function, params, error)) {
        msgpack_zone_free(zone);
        return false;
    }
    call_park(&run->call, call, true);
    proceed(run);
    return true;
}
