/* The dispatcher and its objects: two clients make calls and leave. Each reply answers one request
 * with the method's type, nobody is thrown out, and afterwards nothing is held or charged. */
#include "daemon/context/rpc/connection.h"
#include "daemon/context/session/buffer.h"
#include "daemon/context/session/share.h"
#include "daemon/ipc/shared_memory.h"
#include "proto/message.h"
#include "tests/fuzz/dispatch/calls.h"
#include "tests/fuzz/dispatch/stand_ins.h"

#include <sys/mman.h>
#include <sys/socket.h>

/* Too few for the daemon to stop reading. */
#define CALL_LIMIT 56
/* A wait may rightly last for ever, so a caller goes on after this many turns. */
#define PATIENCE 100

struct caller {
    int fd;
    struct ring_pair *pair;
    struct ring ring;
    struct frame_reader from_socket, from_ring;
    struct fd_queue descriptors;
    struct ids ids;
    bool refused; /* some call has failed */
    uint32_t last_id;
    const struct method *unanswered[CALL_LIMIT + 1]; /* by id; the hello is 1 */
};

/* A larger file stays partly unwritten, and must be refused. */
static void fill_code_file(int fd) {
    static const char zeros[4 * KIB];
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    REQUIRE(pwrite(fd, zeros, MIN(sizeof zeros, size), 0) > 0);
    REQUIRE(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE) == 0);
}

static void take_descriptor(struct caller *caller, const struct method *method) {
    if (method != method_map() && method != method_map_fences() && method != method_attach_ring() &&
        method != method_import_socket() && method != method_buffer_export() &&
        method != method_code_file())
        return;
    SCOPED_ERROR(error);
    SCOPED_FD fd = fd_queue_take(&caller->descriptors);
    REQUIRE(fd >= 0);
    if (method == method_code_file())
        fill_code_file(fd);
    if (method != method_attach_ring())
        return;
    REQUIRE(!caller->pair);
    caller->pair = shared_memory_map(fd_take(&fd), sizeof *caller->pair, &error);
    REQUIRE(caller->pair);
    caller->ring = (struct ring){.in = &caller->pair->replies, .out = &caller->pair->requests};
}

static void check_message(struct caller *caller, const msgpack_object *frame, msgpack_zone *zone) {
    SCOPED_ERROR(error);
    struct message message;
    REQUIRE(message_parse(frame, &message, &error));
    if (message.type == MESSAGE_DOORBELL)
        return;
    REQUIRE(message.type == MESSAGE_RESPONSE && message.id <= caller->last_id);
    const struct method *method = caller->unanswered[message.id];
    REQUIRE(method);
    caller->unanswered[message.id] = NULL;
    void *result = zone_allocate(zone, 1, method->result()->size);
    caller->refused |= message.error != NULL;
    if (message_decode_result(&message, method, result, zone, &error))
        take_descriptor(caller, method);
    else
        REQUIRE(message.error && error.status != STATUS_OK && error.status != STATUS_DEVICE_ERROR);
}

static void check_reader(struct caller *caller, struct frame_reader *reader) {
    SCOPED_ERROR(error);
    msgpack_object frame;
    while (frame_reader_next(reader, &frame, &error) == FRAME_COMPLETE)
        check_message(caller, &frame, reader->zone);
    REQUIRE(error.status == STATUS_OK);
}

static void caller_receive(struct caller *caller) {
    SCOPED_ERROR(error);
    char block[16 * KIB];
    ssize_t size;
    while ((size = socket_receive(caller->fd, block, sizeof block, &caller->descriptors)) > 0) {
        bytes_append(&caller->from_socket.bytes, block, (size_t)size);
        check_reader(caller, &caller->from_socket);
    }
    REQUIRE(size < 0);
    if (caller->pair && ring_has_input(&caller->ring)) {
        REQUIRE(ring_read(&caller->ring, &caller->from_ring.bytes, &error));
        ring_wake_peer(&caller->ring, caller->fd);
        check_reader(caller, &caller->from_ring);
    }
}

static void caller_send(struct caller *caller, struct bytes *message) {
    SCOPED_ERROR(error);
    for (;; stand_ins_turn(true)) {
        if (caller->pair) {
            REQUIRE(ring_write(&caller->ring, message, &error));
            ring_wake_peer(&caller->ring, caller->fd);
        } else {
            ssize_t size = socket_send(caller->fd, bytes_data(message), bytes_size(message), -1);
            bytes_consume(message, (size_t)MAX(size, 0));
        }
        if (bytes_size(message) == 0)
            return;
    }
}

static void caller_call(struct caller *caller, const struct method *method,
                        struct choices *choices) {
    enum {
        AWAITED,
        PIPELINED = 5,
        UNSERVED,
        NOTIFIED,
        MANNER_COUNT
    };
    /* Until this one is answered, the caller does not know where to send the next. */
    bool is_switch = method == method_attach_ring();
    uint64_t manner = is_switch ? AWAITED : choose(choices, MANNER_COUNT);
    uint32_t id = manner == NOTIFIED ? 0 : ++caller->last_id;
    caller->unanswered[id] = id ? method : NULL;
    SCOPED_BYTES(message);
    call_write(&message, id, method, &caller->ids, choices);
    caller_send(caller, &message);

    int turns = manner < PIPELINED ? PATIENCE : manner == PIPELINED;
    for (int turn = 0; caller->unanswered[id] && (turn < turns || is_switch); turn++) {
        stand_ins_turn(turn > 0);
        caller_receive(caller);
    }
}

static void caller_open(struct caller *caller, struct server *server, struct choices *choices) {
    static uint64_t last_client;
    int pair[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    *caller = (struct caller){.fd = pair[0], .last_id = 1, .unanswered[1] = method_hello()};

    SCOPED_BYTES(hello);
    SCOPED_ERROR(error);
    struct hello_params params = {.version = PROTOCOL_VERSION, .check = choose(choices, 8) == 1};
    REQUIRE(message_write_request(&hello, 1, method_hello(), &params));
    struct adopt_params adoption = {{.client = ++last_client,
                                     .uid = STAND_IN_UID,
                                     .priority = (int64_t)choose(choices, 3) - 1,
                                     .may_use_high = true,
                                     .weight = 100,
                                     .user_weight = 100,
                                     .memory_limit = UINT64_MAX},
                                    {bytes_data(&hello), bytes_size(&hello)}};
    REQUIRE(connection_open(server, pair[1], &adoption, &error));
}

/* Most calls need objects to get anywhere. Some callers also get an open capture, or a graph. */
static void caller_furnish(struct caller *caller, struct choices *choices) {
    const struct method *methods[] = {
        method_alloc(),   method_alloc(),      method_stream_create(), method_event_create(),
        method_compile(), method_kernel(),     method_capture_begin(), method_launch(),
        method_fill(),    method_capture_end()};
    static const size_t counts[] = {6, 6, 8, 10};
    for (size_t i = 0, count = CHOOSE_FROM(choices, counts); i < count; i++) {
        caller_call(caller, methods[i], &(struct choices){0});
        for (; caller->unanswered[caller->last_id]; caller_receive(caller))
            stand_ins_turn(true);
    }
}

static void caller_close(struct caller *caller) {
    fd_close(&caller->fd);
    if (caller->pair)
        munmap(caller->pair, sizeof *caller->pair);
    frame_reader_clear(&caller->from_socket);
    frame_reader_clear(&caller->from_ring);
    fd_queue_clear(&caller->descriptors);
}

static void check_nothing_is_left(struct server *server, const struct quota_table *quotas) {
    while (!list_empty(&server->connections))
        stand_ins_turn(true);
    for (const char *const *name = call_words; *name; name++) {
        struct share *share = share_find(&server->context->shares, *name);
        REQUIRE(!share || share->info.persistent);
        if (share)
            share_remove(share);
    }
    REQUIRE(server->context->buffers_size == 0);
    /* Memory is refunded once the reaper has given it back. */
    uint64_t deadline = clock_now() + 20 * SECOND;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        for (; quota_table_total(quotas, resource) > 0; stand_ins_turn(true))
            REQUIRE(clock_now() < deadline);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct stand_ins stand_ins;
    if (!stand_ins.server)
        stand_ins = stand_ins_start();

    struct choices choices = {data, size};
    struct caller callers[2] = {{.fd = -1}, {.fd = -1}};
    for (bool is_first = true; choices.size > 0; is_first = false) {
        struct caller *caller = &callers[choose(&choices, 4) == 3];
        uint64_t index = choose(&choices, protocol.method_count + 1);
        if (caller->fd < 0) {
            caller_open(caller, stand_ins.server, &choices);
            caller_furnish(caller, &choices);
            /* A later one may find the quota used up. */
            REQUIRE(!is_first || !caller->refused);
        }
        if (caller->last_id >= CALL_LIMIT)
            break;
        if (index < protocol.method_count)
            caller_call(caller, protocol.methods[index](), &choices);
        else
            caller_close(caller);
    }
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        if (callers[i].fd >= 0)
            caller_close(&callers[i]);
    check_nothing_is_left(stand_ins.server, stand_ins.quotas);
    return 0;
}
