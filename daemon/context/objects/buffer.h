/* Memory with an id: a block of the device's, or pinned host memory. */
#pragma once

#include "daemon/context/memory/host.h"
#include "daemon/context/memory/pool.h"
#include "daemon/context/objects/table.h"
#include "proto/schema.h"

struct buffer {
    struct object object;
    size_t size;
    char *address; /* as kernels see it */
    bool used;     /* work has named it, or a client has its address */
    struct block *block;
    struct host_memory *host;
};

extern const struct object_type buffer_type;

struct buffer_request {
    /* May be called before `buffer_create` returns. The buffer is NULL on an error. */
    void (*done)(struct buffer_request *request, struct buffer *buffer, const struct error *error);
    struct buffer *buffer;
    union {
        struct pool_request pool;
        struct job pinning;
    };
};

void buffer_create(struct buffer_request *request, size_t size, bool host,
                   void (*done)(struct buffer_request *, struct buffer *, const struct error *));
/* The bytes in all this context's buffers. */
size_t buffers_size(void);

/* A checked range of a buffer. */
struct place {
    struct buffer *buffer;
    char *address; /* for kernels and fills */
    char *host;    /* NULL in device memory */
};

bool place_find(const struct table *table, wire_ref ref, uint64_t size, struct place *place,
                struct error *error);

/* The drivers' copies tell host memory by its own address. */
static inline char *place_copy_address(const struct place *place) {
    return place->host ? place->host : place->address;
}
