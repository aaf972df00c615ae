/* Memory with an id: a block of the device's, or pinned host memory. */
#pragma once

#include "daemon/context/session/reclaim.h"

/* What lies on both sides of a checked client's buffers. */
#define GUARD_SIZE (64 * KIB)

enum buffer_flags {
    BUFFER_HOST = 1,
    BUFFER_GUARDED = 2,
    BUFFER_WHOLE_CHUNK = 4,
};

struct buffer {
    struct object object;
    struct context *context;
    size_t size;
    char *address;     /* as kernels see it */
    bool used;         /* work has named it, or a client has its address */
    bool is_addressed; /* a client has taken its address */
    bool is_read_only;
    bool has_moved;      /* it had another address in the last process */
    size_t guard;        /* GUARD_SIZE or 0 */
    uint32_t guard_word; /* fills the guards, at addresses that are multiples of 4 */
    unsigned checks;     /* checked launches that have begun and not yet looked at its guards */
    struct list in_map;  /* once it has an address */
    uint64_t ended_id, ended_at; /* see buffer_map.h */
    struct charge charge;
    /* One of these has its memory. */
    struct block *block;
    struct host_memory *host;
    struct object *module;
    const struct variable *variable; /* that module's */

    struct buffer *former; /* where it lay before it became read-only, if that may be in use */
    struct loan *loan;     /* NULL unless another context has lent it */
};

extern const struct object_type buffer_type;

struct buffer_request {
    /* May be called before `buffer_create` returns. The buffer is NULL on an error. */
    void (*done)(struct buffer_request *request, struct buffer *buffer, const struct error *error);
    struct buffer *buffer;
    char *start; /* of its memory, guard included */
    struct session *session;
    size_t size;
    unsigned flags;
    struct host_source source;
    unsigned retries;
    union {
        struct reclaim reclaim;
        struct heap_request heap;
        struct work work;
    };
};

void buffer_create(struct buffer_request *request, struct session *session, size_t size,
                   unsigned flags,
                   void (*done)(struct buffer_request *, struct buffer *, const struct error *));
/* The same with a say in where a host buffer comes from. Its descriptor must last until `done`. */
void buffer_create_from(struct buffer_request *request, struct session *session, size_t size,
                        unsigned flags, struct host_source source,
                        void (*done)(struct buffer_request *, struct buffer *,
                                     const struct error *));
/* A module's variable. */
struct buffer *buffer_new_global(struct context *context, struct object *module,
                                 const struct variable *variable, struct error *error);
/* For memory that exists: the caller sets `block` or `host`, and then calls `buffer_place`. */
struct buffer *buffer_new(struct context *context, size_t size);
void buffer_place(struct buffer *buffer, char *address);
/* Where it lies, and the descriptor of that, which stays the buffer's. -1 if it has none. */
int buffer_storage(const struct buffer *buffer, wire_storage *storage);
/* In buffer_snapshot.c, for the type. */
void *buffer_snapshot(struct snapshot *snapshot, void *object);
wire_buffer buffer_describe(const struct buffer *buffer);

/* Where a host buffer starts in its memory. A borrowed one may have the lender's guard before it.
 */
static inline size_t buffer_host_offset(const struct buffer *buffer) {
    return (size_t)(buffer->address -
                    (buffer->host->device ? buffer->host->device : buffer->host->host));
}

/* What a guard holds `offset` bytes after the start of the first one. */
static inline char buffer_guard_byte(const struct buffer *buffer, size_t offset) {
    return ((const char *)&buffer->guard_word)[offset % sizeof buffer->guard_word];
}

void buffer_set_host_guards(const struct buffer *buffer);
hipError_t buffer_set_device_guards(const struct buffer *buffer, hipStream_t stream);

/* A checked range of a buffer. */
struct buffer_range {
    struct buffer *buffer;
    char *address; /* for kernels and fills */
    char *host;    /* NULL in device memory */
};

struct buffer_range buffer_range_at(struct buffer *buffer, size_t offset);
bool buffer_range_find(struct lookup lookup, wire_ref ref, uint64_t size,
                       struct buffer_range *range, struct error *error);

bool buffer_range_check_writable(const struct buffer_range *range, struct error *error);
/* Fails for a host buffer that could not be pinned. */
bool buffer_range_check_reachable(const struct buffer_range *range, struct error *error);

/* The drivers' copies tell host memory by its own address. */
static inline char *buffer_range_copy_address(const struct buffer_range *range) {
    return range->host ? range->host : range->address;
}
