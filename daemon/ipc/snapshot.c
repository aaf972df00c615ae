#include "daemon/ipc/snapshot.h"

#include "proto/frame.h"
#include "util/descriptor.h"

#include <errno.h>
#include <search.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Linux passes no more in one message. */
#define FDS_PER_MESSAGE 253

/* Each message starts with this, in every version. The first descriptor is the file of data. */
struct header {
    uint64_t version, fd_count;
};

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(FDS_PER_MESSAGE * sizeof(int))];
};

struct numbered {
    const void *object;
    uint64_t number;
};

struct later {
    void (*run)(void *subject);
    void *subject;
};

struct move {
    uint64_t from, to, size;
};

void snapshot_fail(struct snapshot *snapshot, const char *cause) {
    snapshot->on_error(snapshot, cause);
    abort();
}

void *snapshot_need(struct snapshot *snapshot, void *pointer) {
    if (!pointer)
        snapshot_fail(snapshot, "there is no memory");
    return pointer;
}

void *snapshot_allocate(struct snapshot *snapshot, size_t size) {
    return snapshot_need(snapshot, calloc(1, MAX(size, 1)));
}

static void append(struct snapshot *snapshot, struct bytes *bytes, const void *data, size_t size) {
    bytes_append(bytes, data, size);
    if (bytes->failed)
        snapshot_need(snapshot, NULL);
}

/* The bytes stay where they are, since nothing is appended during a restore. */
static const char *take(struct snapshot *snapshot, struct bytes *bytes, size_t size) {
    if (size > bytes_size(bytes))
        snapshot_fail(snapshot, "it ends too early");
    const char *taken = bytes_data(bytes);
    bytes->start += size;
    return taken ? taken : "";
}

static msgpack_zone *zone_of(struct snapshot *snapshot) {
    if (!snapshot->zone)
        snapshot->zone = snapshot_need(snapshot, msgpack_zone_new(64 * KIB));
    return snapshot->zone;
}

uint64_t snapshot_number(struct snapshot *snapshot, uint64_t number) {
    if (snapshot->is_restoring)
        memcpy(&number, take(snapshot, &snapshot->data, sizeof number), sizeof number);
    else
        append(snapshot, &snapshot->data, &number, sizeof number);
    return number;
}

wire_bytes snapshot_span(struct snapshot *snapshot, const void *data, size_t size) {
    size = snapshot_number(snapshot, size);
    if (snapshot->is_restoring)
        data = take(snapshot, &snapshot->data, size);
    else if (size > 0)
        append(snapshot, &snapshot->data, data, size);
    return (wire_bytes){data, size};
}

void snapshot_raw(struct snapshot *snapshot, void *data, size_t size) {
    wire_bytes saved = snapshot_span(snapshot, data, size);
    if (saved.size != size)
        snapshot_fail(snapshot, "a part has another size");
    if (snapshot->is_restoring && size > 0)
        memcpy(data, saved.data, size);
}

void snapshot_bytes(struct snapshot *snapshot, struct bytes *bytes) {
    wire_bytes saved = snapshot_span(snapshot, bytes_data(bytes), bytes_size(bytes));
    if (snapshot->is_restoring && saved.size > 0)
        append(snapshot, bytes, saved.data, saved.size);
}

void snapshot_name(struct snapshot *snapshot, char *name, size_t size) {
    wire_bytes saved = snapshot_span(snapshot, name, snapshot->is_restoring ? 0 : strlen(name));
    if (saved.size >= size)
        snapshot_fail(snapshot, "a name is too long");
    if (snapshot->is_restoring)
        *(char *)mempcpy(name, saved.data, saved.size) = '\0';
}

void snapshot_error(struct snapshot *snapshot, struct error *error) {
    const char *text = error->status == STATUS_OK ? "" : error_text(error);
    enum status status = (enum status)snapshot_number(snapshot, error->status);
    wire_bytes saved = snapshot_span(snapshot, text, strlen(text));
    if (snapshot->is_restoring && status != STATUS_OK)
        error_set(error, status, "%.*s", (int)MIN(saved.size, GIB), (const char *)saved.data);
}

void snapshot_wire(struct snapshot *snapshot, const struct wire_type *type, void *value) {
    SCOPED_BYTES(encoded);
    if (!snapshot->is_restoring) {
        msgpack_packer packer = encode_packer(&encoded);
        encode_value(&packer, type, value);
        snapshot_need(snapshot, encoded.failed ? NULL : value);
    }
    wire_bytes saved = snapshot_span(snapshot, bytes_data(&encoded), bytes_size(&encoded));
    SCOPED_ERROR(error);
    msgpack_object object;
    if (snapshot->is_restoring &&
        !(frame_unpack(saved.data, saved.size, zone_of(snapshot), &object, &error) &&
          decode_value(&object, type, value, zone_of(snapshot), &error))) {
        error_clear(&error);
        snapshot_fail(snapshot, "a record cannot be read");
    }
}

void snapshot_fd(struct snapshot *snapshot, int *fd) {
    bool is_open = snapshot_number(snapshot, !snapshot->is_restoring && *fd >= 0);
    if (snapshot->is_restoring && is_open)
        memcpy(fd, take(snapshot, &snapshot->fds, sizeof *fd), sizeof *fd);
    else if (snapshot->is_restoring)
        *fd = -1;
    else if (is_open)
        append(snapshot, &snapshot->fds, fd, sizeof *fd);
}

static int compare_objects(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const struct numbered *)a)->object;
    uintptr_t right = (uintptr_t)((const struct numbered *)b)->object;
    return (left > right) - (left < right);
}

static bool save_ref(struct snapshot *snapshot, const void *object) {
    struct numbered **found =
        tfind(&(struct numbered){object}, &snapshot->numbers, compare_objects);
    snapshot_number(snapshot, !object ? 0 : found ? (*found)->number : ++snapshot->count);
    if (!object || found)
        return false;
    struct numbered *entry =
        snapshot_need(snapshot, zone_reserve(zone_of(snapshot), sizeof *entry));
    *entry = (struct numbered){object, snapshot->count};
    return snapshot_need(snapshot, tsearch(entry, &snapshot->numbers, compare_objects));
}

static void **object_of(const struct snapshot *snapshot, uint64_t number) {
    return (void **)(void *)bytes_data(&snapshot->objects) + number - 1;
}

bool snapshot_ref(struct snapshot *snapshot, void *pointer) {
    void *object = NULL;
    if (!snapshot->is_restoring) {
        memcpy(&object, pointer, sizeof object);
        return save_ref(snapshot, object);
    }
    uint64_t number = snapshot_number(snapshot, 0);
    bool is_new = number == snapshot->count + 1;
    if (is_new) {
        snapshot->count++;
        append(snapshot, &snapshot->objects, &object, sizeof object);
        append(snapshot, &snapshot->unfinished, &number, sizeof number);
    } else if (number > snapshot->count || (number && !(object = *object_of(snapshot, number)))) {
        snapshot_fail(snapshot, "it names an object that it does not hold");
    }
    memcpy(pointer, &object, sizeof object);
    return is_new;
}

/* An object's constructor may need others, which are then added first. */
void *snapshot_add(struct snapshot *snapshot, void *object, void (*release)(void *object)) {
    uint64_t number;
    size_t rest = bytes_size(&snapshot->unfinished) - sizeof number;
    memcpy(&number, bytes_data(&snapshot->unfinished) + rest, sizeof number);
    bytes_truncate(&snapshot->unfinished, rest);
    *object_of(snapshot, number) = snapshot_need(snapshot, object);
    if (release)
        snapshot_later(snapshot, release, object);
    return object;
}

void snapshot_later(struct snapshot *snapshot, void (*run)(void *subject), void *subject) {
    if (snapshot->is_restoring)
        append(snapshot, &snapshot->later, &(struct later){run, subject}, sizeof(struct later));
}

/* The linker gives these names to the ends of the section. */
extern const struct snapshot_constant *const first_constant[] __asm__("__start_gpud_constants")
    __attribute__((weak));
extern const struct snapshot_constant *const constants_end[] __asm__("__stop_gpud_constants")
    __attribute__((weak));

void snapshot_constant(struct snapshot *snapshot, void *pointer) {
    if (!snapshot_ref(snapshot, pointer))
        return;
    char name[64] = "";
    const void *address;
    memcpy(&address, pointer, sizeof address);
    if (snapshot->is_restoring)
        snapshot_name(snapshot, name, sizeof name);
    for (const struct snapshot_constant *const *at = first_constant; at != constants_end; at++) {
        if (snapshot->is_restoring ? strcmp((*at)->name, name) != 0 : (*at)->address != address)
            continue;
        if (snapshot->is_restoring)
            address = snapshot_add(snapshot, (void *)(*at)->address, NULL);
        else
            snapshot_span(snapshot, (*at)->name, strlen((*at)->name));
        memcpy(pointer, &address, sizeof address);
        return;
    }
    snapshot_fail(snapshot, "it has an unknown kind of object");
}

void snapshot_note_move(struct snapshot *snapshot, uint64_t from, uint64_t to, uint64_t size) {
    if (from != to)
        append(snapshot, &snapshot->moves, &(struct move){from, to, size}, sizeof(struct move));
}

void snapshot_note_address(struct snapshot *snapshot, void *place) {
    if (snapshot->is_restoring)
        append(snapshot, &snapshot->addresses, &place, sizeof place);
}

void snapshot_address(struct snapshot *snapshot, void *pointer) {
    snapshot_raw(snapshot, pointer, sizeof(void *));
    snapshot_note_address(snapshot, pointer);
}

static int compare_moves(const void *a, const void *b) {
    const struct move *left = a, *right = b;
    return (left->from > right->from) - (left->from < right->from);
}

/* An address just past the end belongs to the memory too, unless other memory starts there. */
static void follow_move(const struct move *moves, size_t count, void *place) {
    uint64_t address;
    memcpy(&address, place, sizeof address);
    for (; count > 1; count -= count / 2)
        if (moves[count / 2].from <= address)
            moves += count / 2;
    if (address - moves->from <= moves->size)
        address += moves->to - moves->from;
    memcpy(place, &address, sizeof address);
}

void snapshot_finish(struct snapshot *snapshot) {
    if (bytes_size(&snapshot->data) > 0 || bytes_size(&snapshot->fds) > 0)
        snapshot_fail(snapshot, "it holds more than was read");
    struct move *moves = (void *)bytes_data(&snapshot->moves);
    size_t move_count = bytes_size(&snapshot->moves) / sizeof *moves;
    void **places = (void *)bytes_data(&snapshot->addresses);
    if (move_count > 0)
        qsort(moves, move_count, sizeof *moves, compare_moves);
    for (size_t i = 0; move_count && i < bytes_size(&snapshot->addresses) / sizeof *places; i++)
        follow_move(moves, move_count, places[i]);
    const struct later *later = (void *)bytes_data(&snapshot->later);
    for (size_t i = 0; i < bytes_size(&snapshot->later) / sizeof *later; i++)
        later[i].run(later[i].subject);
}

static void keep_entry(void *entry) {
    (void)entry;
}

void snapshot_clear(struct snapshot *snapshot) {
    const int *fds = (void *)bytes_data(&snapshot->fds);
    for (size_t i = 0; snapshot->is_restoring && i < bytes_size(&snapshot->fds) / sizeof *fds; i++)
        close(fds[i]);
    tdestroy(snapshot->numbers, keep_entry);
    struct bytes *parts[] = {&snapshot->data,       &snapshot->fds,   &snapshot->objects,
                             &snapshot->unfinished, &snapshot->later, &snapshot->moves,
                             &snapshot->addresses};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bytes_clear(parts[i]);
    msgpack_zone_free(snapshot->zone);
    *snapshot = (struct snapshot){0};
}

static int write_file(struct snapshot *snapshot) {
    int file = memfd_create("gpud-snapshot", MFD_CLOEXEC);
    for (size_t done = 0; file >= 0 && done < bytes_size(&snapshot->data);) {
        ssize_t size =
            write(file, bytes_data(&snapshot->data) + done, bytes_size(&snapshot->data) - done);
        if (size <= 0)
            snapshot_fail(snapshot, strerror(errno));
        done += (size_t)size;
    }
    if (file < 0)
        snapshot_fail(snapshot, strerror(errno));
    return file;
}

int snapshot_send(struct snapshot *snapshot, int *sender) {
    SCOPED_FD file = write_file(snapshot);
    SCOPED_BYTES(fds);
    append(snapshot, &fds, &file, sizeof file);
    if (bytes_size(&snapshot->fds) > 0)
        append(snapshot, &fds, bytes_data(&snapshot->fds), bytes_size(&snapshot->fds));
    struct header header = {SNAPSHOT_VERSION, bytes_size(&fds) / sizeof file};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        snapshot_fail(snapshot, strerror(errno));
    while (bytes_size(&fds) > 0) {
        size_t size = MIN(bytes_size(&fds), FDS_PER_MESSAGE * sizeof file);
        union control control = {{CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS}};
        memcpy(CMSG_DATA(&control.header), take(snapshot, &fds, size), size);
        struct msghdr message = {.msg_iov = &(struct iovec){&header, sizeof header},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = CMSG_SPACE(size)};
        if (sendmsg(ends[1], &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
            snapshot_fail(snapshot, strerror(errno));
    }
    *sender = ends[1];
    return ends[0];
}

static struct header receive_fds(struct snapshot *snapshot, int socket, int flags) {
    struct header header = {0};
    union control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&header, sizeof header},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(socket, &message, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != sizeof header ||
        message.msg_flags & MSG_CTRUNC || !CMSG_FIRSTHDR(&message))
        snapshot_fail(snapshot, "its descriptors cannot be received");
    append(snapshot, &snapshot->fds, CMSG_DATA(&control.header),
           control.header.cmsg_len - CMSG_LEN(0));
    return header;
}

bool snapshot_receive(struct snapshot *snapshot, int socket, bool keeps) {
    snapshot->is_restoring = true;
    struct header header = receive_fds(snapshot, socket, keeps ? MSG_PEEK : 0);
    if (header.version != SNAPSHOT_VERSION)
        return false;
    while (!keeps && bytes_size(&snapshot->fds) / sizeof(int) < header.fd_count)
        receive_fds(snapshot, socket, 0);
    SCOPED_FD file = -1;
    memcpy(&file, take(snapshot, &snapshot->fds, sizeof file), sizeof file);
    struct stat status;
    if (fstat(file, &status) < 0)
        snapshot_fail(snapshot, strerror(errno));
    for (size_t left; (left = (size_t)status.st_size - bytes_size(&snapshot->data)) > 0;) {
        ssize_t size = pread(file, snapshot_need(snapshot, bytes_reserve(&snapshot->data, left)),
                             left, (off_t)bytes_size(&snapshot->data));
        if (size <= 0)
            snapshot_fail(snapshot, "its data cannot be read");
        bytes_commit(&snapshot->data, (size_t)size);
    }
    return true;
}

struct attempt {
    struct snapshot snapshot;
    struct error *error;
    jmp_buf on_error;
};

static void end_attempt(struct snapshot *snapshot, const char *cause) {
    struct attempt *attempt = CONTAINER_OF(snapshot, struct attempt, snapshot);
    error_set(attempt->error, STATUS_SYSTEM_ERROR, "%s", cause);
    longjmp(attempt->on_error, 1);
}

static bool run_attempt(struct attempt *attempt, void (*run)(struct snapshot *snapshot)) {
    if (setjmp(attempt->on_error))
        return false;
    run(&attempt->snapshot);
    return true;
}

bool snapshot_try(void (*run)(struct snapshot *snapshot), void *owner, struct error *error) {
    struct attempt attempt = {{.owner = owner, end_attempt}, error};
    bool ok = run_attempt(&attempt, run);
    snapshot_clear(&attempt.snapshot);
    return ok;
}
