/* State that one process saves and its successor restores: numbers, bytes, descriptors, and objects
 * that point to each other.
 *
 * Each struct has one function, `NAME_snapshot`, that goes through its fields in order. While
 * saving, each step below writes its argument, and while restoring it fills that argument in. So
 * the two directions cannot disagree.
 *
 * A snapshot travels in a socket that holds its data and its descriptors until they are read. It
 * therefore outlives the process that wrote it.
 *
 * Nothing is undone after an error. `on_error` does not return, so no step has a result to check.
 */
#pragma once

#include "proto/codec.h"
#include "util/bytes.h"
#include "util/list.h"

/* Raise it with any change to what a `NAME_snapshot` function goes through, or to the messages on a
 * context's lifeline. A daemon hands its clients only to a successor with the same version. */
#define SNAPSHOT_VERSION 1

struct snapshot {
    bool is_restoring;
    void *owner;
    void (*on_error)(struct snapshot *snapshot, const char *cause); /* must not return */

    struct bytes data, fds;
    void *numbers;        /* while saving: a search tree of the objects so far */
    uint64_t count;       /* of those */
    struct bytes objects; /* while restoring: the same by number */
    struct bytes unfinished, later;
    struct bytes moves, addresses;
    msgpack_zone *zone; /* for what need not outlast the snapshot */
};

/* Returns the socket that holds it. `*sender` is the other end, which the caller closes. */
int snapshot_send(struct snapshot *snapshot, int *sender);
/* Starts to restore. `keeps` leaves a snapshot with few descriptors in the socket, to be read
 * again. Returns false if it is of another version, and then has read nothing else. */
bool snapshot_receive(struct snapshot *snapshot, int socket, bool keeps);
/* Ends a restore: corrects the addresses that have moved, and makes the calls left for later. */
void snapshot_finish(struct snapshot *snapshot);
void snapshot_clear(struct snapshot *snapshot);
/* For a process that must not end: calls `run` with a new snapshot, and returns its error. What
 * `run` had made until then is leaked. */
bool snapshot_try(void (*run)(struct snapshot *snapshot), void *owner, struct error *error);

_Noreturn void snapshot_fail(struct snapshot *snapshot, const char *cause);
/* Returns `pointer`, and fails if that is NULL. */
void *snapshot_need(struct snapshot *snapshot, void *pointer);
/* Zeroed, for the caller to free. */
void *snapshot_allocate(struct snapshot *snapshot, size_t size);

/* These two return what was saved. */
uint64_t snapshot_number(struct snapshot *snapshot, uint64_t number);
wire_bytes snapshot_span(struct snapshot *snapshot, const void *data, size_t size);

/* Any integer, enum or flag. */
#define SNAPSHOT(snapshot, field)                                                                  \
    do {                                                                                           \
        uint64_t saved_ = snapshot_number(snapshot, (uint64_t)(field));                            \
        if ((snapshot)->is_restoring)                                                              \
            (field) = (__typeof__(field))saved_;                                                   \
    } while (0)

/* Memory of a size that both sides know, with no pointer in it. */
void snapshot_raw(struct snapshot *snapshot, void *data, size_t size);
void snapshot_bytes(struct snapshot *snapshot, struct bytes *bytes);
/* An array of `size` characters. */
void snapshot_name(struct snapshot *snapshot, char *name, size_t size);
void snapshot_error(struct snapshot *snapshot, struct error *error);
/* What is restored lasts as long as the snapshot. */
void snapshot_wire(struct snapshot *snapshot, const struct wire_type *type, void *value);
/* It may be -1. A restored one is the caller's. */
void snapshot_fd(struct snapshot *snapshot, int *fd);

/* Goes through a list. While restoring, `item` starts as NULL, for the body to create and link. */
#define snapshot_for_each(snapshot, item, list, type, member)                                      \
    for (type *item = (snapshot)->is_restoring ? NULL : list_first(list, type, member);            \
         snapshot_number(snapshot, item != NULL);                                                  \
         item = (snapshot)->is_restoring ? NULL : list_next(list, item, type, member))

/* For a pointer, which may be NULL, to an object that others may point to as well. `pointer` is the
 * pointer's own address. Returns true the first time, when the object's fields must follow. A
 * restore then creates the object, and gives it to `snapshot_add`. */
bool snapshot_ref(struct snapshot *snapshot, void *pointer);
/* Returns the object. `release`, unless NULL, is called with it when the restore ends. */
void *snapshot_add(struct snapshot *snapshot, void *object, void (*release)(void *object));
void snapshot_later(struct snapshot *snapshot, void (*run)(void *subject), void *subject);

/* Lets `snapshot_constant` find a constant of this program, such as a table of functions. */
#define SNAPSHOT_CONSTANT(constant)                                                                \
    static const struct snapshot_constant constant##_name = {#constant, &(constant)};              \
    static const struct snapshot_constant *const constant##_entry                                  \
        __attribute__((used, section("gpud_constants"))) = &constant##_name

struct snapshot_constant {
    const char *name;
    const void *address;
};

/* `pointer` is the address of a pointer to such a constant, or to NULL. */
void snapshot_constant(struct snapshot *snapshot, void *pointer);

/* While restoring: memory that could not get its old address. */
void snapshot_note_move(struct snapshot *snapshot, uint64_t from, uint64_t to, uint64_t size);
/* While restoring: the 8 bytes at `place` may be an address in such memory, and must follow it. */
void snapshot_note_address(struct snapshot *snapshot, void *place);
/* Goes through a pointer to device or pinned memory. `pointer` is its own address. */
void snapshot_address(struct snapshot *snapshot, void *pointer);
