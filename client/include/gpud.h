/* libgpud: run HIP kernels through the gpud daemon.
 *
 * Errors    Every call that can fail returns a gpud_status, and gpud_error_message() then says what
 *           went wrong. Outputs change only on success. The library never exits, never raises
 *           SIGPIPE, and prints only under GPUD_TRACE=1.
 * Streams   Calls that queue work (launches, and copies and fills named _async) do not wait for it,
 *           only for room in the queue. An error in such a call is kept on its stream. It cancels
 *           the work that depends on it, and the next wait on that stream returns and clears it.
 *           All other calls return their errors at once.
 * Timeouts  A wait with a timeout, a query and a poll return even if the daemon does not answer. A
 *           connect gives up after 150 s, or after $GPUD_CONNECT_TIMEOUT seconds.
 * Threads   Any thread may use a connection, and one thread's wait holds up no other. A waiting
 *           thread spins for up to 500 microseconds, and then sleeps.
 * Fork      In a child, an inherited connection fails with GPUD_FORKED. The parent's still works.
 * Options   An options struct starts with its own size, and zero in any other field means the
 *           default, as NULL does for the whole struct. This works in both C and C++:
 *               gpud_launch_options options = {sizeof options};
 *               options.threads.x = n;
 * Infos     The library allocates each gpud_*_info, and the caller frees it with gpud_info_free().
 *           It is read-only, and a later release may add fields at its end.
 */
#ifndef GPUD_H
#define GPUD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum gpud_status {
    GPUD_OK = 0,
    GPUD_INVALID_ARGUMENT = 1, /* a value is of the wrong type or makes no sense */
    GPUD_INVALID_ID = 2,       /* an id is unknown, stale or of another kind */
    GPUD_OUT_OF_RANGE = 3,     /* an offset or a size reaches past the end */
    GPUD_OUT_OF_MEMORY = 4,
    GPUD_OVER_LIMIT = 5, /* a quota or a limit of the daemon is reached */
    GPUD_NOT_FOUND = 6,
    GPUD_EXISTS = 7,
    GPUD_COMPILE_FAILED = 8,  /* the message holds the compiler's log */
    GPUD_INVALID_CODE = 9,    /* a code object is damaged or for another device */
    GPUD_INVALID_LAUNCH = 10, /* the arguments or dimensions do not fit the kernel */
    GPUD_NOT_READY = 11,
    GPUD_TIMED_OUT = 12,
    GPUD_CANCELLED = 13,    /* what was waited for will never happen */
    GPUD_CONTEXT_LOST = 14, /* its work was cut off; see gpud_recover() */
    GPUD_DEVICE_ERROR = 15,
    GPUD_NO_DAEMON = 16,
    GPUD_DISCONNECTED = 17,
    GPUD_PROTOCOL_ERROR = 18,
    GPUD_UNSUPPORTED = 19,
    GPUD_DENIED = 20,
    GPUD_FORKED = 21,
    GPUD_SYSTEM_ERROR = 22,
    GPUD_CAPTURE_ERROR = 23, /* the call cannot be captured, or the capture is invalidated */
    GPUD_OVERRUN = 24,       /* a check found a kernel's mistake, such as a write past a buffer */
    GPUD_UNAVAILABLE = 25,   /* the device is drained or has failed, or the daemon is stopping */
    GPUD_WRONG_TARGET = 26,  /* from a load with options: the code is for another device */
    GPUD_STATUS_LIMIT = 0x7fffffff /* keeps the type wide enough for later numbers */
} gpud_status;

/* Why this thread's last failed call failed. Valid until its next call fails. */
const char *gpud_error_message(void);

/* "GPUD_OUT_OF_RANGE", for example. */
const char *gpud_status_name(gpud_status status);

/* The library's release, such as "0.1.0". */
const char *gpud_version(void);

/* Takes any gpud_*_info, or NULL. */
void gpud_info_free(const void *info);

/* ---- Connections ----------------------------------------------------------------------------- */

/* A connection to one context on one device. A context is a process of the daemon's, which by
 * default all of a user's connections to that device share. A kernel's fault cuts off the work
 * that any of them has in the device just then. The others notice only a pause. */
typedef struct gpud_connection gpud_connection;

/* Objects are named by ids. An id is valid on one connection only, and is never reused. */
typedef uint64_t gpud_buffer;
typedef uint64_t gpud_module;
typedef uint64_t gpud_kernel;
typedef uint64_t gpud_stream;
typedef uint64_t gpud_event;
typedef uint64_t gpud_graph;
typedef uint64_t gpud_plan;

enum gpud_connect_flags {
    GPUD_CONNECT_ISOLATE = 1, /* a context of its own, safe from other clients' faults */
    GPUD_CONNECT_NO_RING = 2, /* send everything over the socket, not through shared memory */
    GPUD_CONNECT_CHECK = 4,   /* find kernels' bad accesses and races: see docs/checking.md */
    /* For a runtime under a whole program, as libamdhip64 is. The default context is one that only
     * the program and its children share, or the tasks of its Slurm job. The connection also gets
     * what other compilers' kernels print through the vendor's runtime, and cannot recover. */
    GPUD_CONNECT_RUN = 8
};

/* For a field or flag that is zero, the environment counts: $GPUD_PRIORITY, $GPUD_WEIGHT,
 * $GPUD_RESERVE, $GPUD_TIMEOUT, $GPUD_GRACE, $GPUD_MEMORY_LIMIT, $GPUD_ISOLATE and $GPUD_CHECK. */

typedef struct gpud_connect_options {
    size_t struct_size;
    const char *socket; /* by default $GPUD_SOCKET, else the system's socket, else the user's */
    /* "hip:1", a position ("0"), a UUID, a PCI address, or the least loaded of a kind ("hip") or of
     * all ("any"). By default $GPUD_DEVICE, else the first device that works. */
    const char *device;
    const char *context; /* the context's name; by default $GPUD_CONTEXT, else "default" */
    uint64_t flags;
    const char *name; /* the client's name in `gpuctl ps`; by default the program's */
    int64_t priority; /* below 0 is high, if the admin allows it, and above 0 is low */
    uint64_t weight;  /* share of GPU time among this user's clients: 1 to 10000, default 100 */
    uint64_t reserve_units; /* compute units that no other client of the context may use */
    /* How long one of this connection's kernels may run, and how long one may keep running after
     * the connection has closed. Stopping one pauses the whole context, so both are ignored in a
     * context that a group of users shares. 0 sets no limit of the client's own. The grace is then
     * 3 s for work that nobody can wait for, and at most 0.1 s in an isolated context. */
    uint64_t kernel_timeout_microseconds, grace_microseconds;
    /* The most bytes of device memory that it may hold; 0 leaves that to the admin's limits. */
    uint64_t memory_limit;
} gpud_connect_options;

gpud_status gpud_connect(const gpud_connect_options *options, gpud_connection **connection);

/* Replaces a connection, lost or not, by a new one with the same options. Old ids then fail with
 * GPUD_INVALID_ID. No other thread may be using it. On an error the old one stays. */
gpud_status gpud_reconnect(gpud_connection **connection);

/* Work that was in the device, and may have run in full, in part or not at all. */
typedef struct gpud_cut_call {
    gpud_stream stream;
    const char *what; /* "kernel 'saxpy'" or "a copy", for example */
} gpud_cut_call;

typedef struct gpud_recovery_info {
    const char *reason;     /* empty if the connection was not interrupted */
    size_t half_done_count; /* in each stream's order; all work before these is done */
    const gpud_cut_call *const *half_done;
    uint64_t dropped;  /* the launches, copies and fills after those, which never ran */
    size_t lost_count; /* what else could not be kept, in words */
    const char *const *lost;
} gpud_recovery_info;

/* After GPUD_CONTEXT_LOST every call fails, until this gives the connection all its objects back
 * and clears its streams' errors. `info` may be NULL. If this fails with GPUD_CONTEXT_LOST too, the
 * objects are gone, and only gpud_reconnect() helps. */
gpud_status gpud_recover(gpud_connection *connection, const gpud_recovery_info **info);

/* Frees all the connection's objects, and drops queued work that has not started. But if the
 * connection has published or opened a buffer or an event, other processes may need the results.
 * Then all its queued work runs, and this waits up to 30 s for the daemon to have received it. No
 * other thread may be using it. Takes NULL. */
void gpud_disconnect(gpud_connection *connection);

/* Where a system service listens. */
const char *gpud_system_socket(void);

/* Where this user's own daemon listens. Creates the directory, and fails if others can write to it.
 */
gpud_status gpud_user_socket(char *path, size_t size);

/* ---- Who uses the daemon --------------------------------------------------------------------- */

enum gpud_client_flags {
    GPUD_CLIENT_DISCONNECTED = 1, /* its connection is closed, and its work goes on */
    GPUD_CLIENT_DEAD = 2          /* the process that connected has ended */
};

typedef struct gpud_client {
    uint64_t id;       /* for gpud_client_evict() */
    uint64_t pid, uid; /* `pid` is 0 if it is not known */
    const char *name;  /* as the client gave it */
    const char *device, *context;
    uint64_t device_memory, pinned_memory; /* in the buffers that it has allocated */
    uint64_t queued;                       /* unfinished operations */
    uint64_t gpu_microseconds;
    int64_t priority;
    uint64_t weight, reserved_units;
    const char *job;         /* its Slurm job, else empty */
    const char *waiting_for; /* why its work is waiting, in words; else empty */
    uint64_t flags;          /* gpud_client_flags */
    const char *container;   /* the one that it runs in, else empty */
    uint64_t shared_memory;  /* in the buffers that it has opened and others have allocated */
    uint64_t memory_limit;   /* its cap on device memory, else 0 */
} gpud_client;

typedef struct gpud_client_list_info {
    size_t count;
    const gpud_client *const *clients;
} gpud_client_list_info;

/* A user's own clients, and for an admin everyone's. These read only `socket` from the options. */
gpud_status gpud_client_list(const gpud_connect_options *options,
                             const gpud_client_list_info **list);
/* Closes its connection and drops its queued work. Its calls then fail with GPUD_CANCELLED. */
gpud_status gpud_client_evict(const gpud_connect_options *options, uint64_t id);

/* ---- Profiles -------------------------------------------------------------------------------- */

/* Something that a client has done or waited for. docs/profiling.md has the kinds. */
typedef struct gpud_span {
    uint64_t client, pid;
    const char *client_name;
    const char *kind, *name;
    gpud_stream stream;
    uint64_t start_nanoseconds; /* by CLOCK_MONOTONIC */
    uint64_t nanoseconds;
    uint64_t queued_nanoseconds; /* for work in the device: from its arrival to its start */
} gpud_span;

typedef struct gpud_profile_info {
    uint64_t id;
    uint64_t clients; /* how many it is recording */
    uint64_t dropped; /* spans that are missing since the last read */
    size_t span_count;
    const gpud_span *const *spans;
} gpud_profile_info;

enum gpud_profile_flags {
    GPUD_PROFILE_RUNNING = 1, /* to start: also record all that gpud_client_list() shows now */
    GPUD_PROFILE_END = 2      /* to read: this is the last time */
};

/* A profile records the connections of processes whose $GPUD_PROFILE is its id. It holds 32,768
 * spans, and ends if it is not read for 10 s. These read only `socket` from the options. */
gpud_status gpud_profile_start(const gpud_connect_options *options, uint64_t flags,
                               const gpud_profile_info **info);
gpud_status gpud_profile_read(const gpud_connect_options *options, uint64_t id, uint64_t flags,
                              const gpud_profile_info **info);

/* ---- Operating the daemon -------------------------------------------------------------------- */

/* All these read only `socket` from the options. */

enum gpud_daemon_flags {
    GPUD_DAEMON_STOPPING = 1,  /* it is letting running work finish */
    GPUD_DAEMON_RESTARTING = 2 /* it has yet to move some clients to a new process */
};

/* The usage and limits of a user, or of a container with quotas of its own. A limit is never
 * reported as more than the machine has. */
typedef struct gpud_quota {
    uint64_t uid;
    const char *container; /* empty for a user */
    uint64_t clients;
    uint64_t device_memory, device_memory_limit;
    uint64_t client_memory_limit; /* the most device memory for one client */
    uint64_t pinned_memory, pinned_memory_limit;
    uint64_t gpu_microseconds; /* as of the last gpud_client_list() or gpud_daemon_metrics() */
} gpud_quota;

typedef struct gpud_daemon_info {
    const char *release;
    uint64_t pid;
    uint64_t uptime_microseconds;
    const char *config;         /* its file, else empty */
    const char *config_problem; /* why the last reload was refused, else empty */
    uint64_t clients, contexts; /* of all users */
    uint64_t flags;
    /* No device is opened for this. `free_memory` is what gpud_device_list() last saw. */
    size_t device_count;
    const struct gpud_device_info *const *devices;
    size_t quota_count;
    const gpud_quota *const *quotas; /* the caller's, or for an admin everyone's */
} gpud_daemon_info;

gpud_status gpud_daemon_describe(const gpud_connect_options *options,
                                 const gpud_daemon_info **info);

struct gpud_device_list_info;

enum gpud_drain_flags {
    GPUD_DRAIN_FORCE = 1 /* end the contexts now, with their clients and persistent buffers */
};

/* For admins: new clients are refused with GPUD_UNAVAILABLE, and those that are connected go on. A
 * `device` of NULL is all of them, and a kind such as "hip" all of that kind. Unless it is NULL,
 * `named` gets the devices that `device` matched. */
gpud_status gpud_daemon_drain(const gpud_connect_options *options, const char *device,
                              uint64_t flags, const struct gpud_device_list_info **named);
gpud_status gpud_daemon_resume(const gpud_connect_options *options, const char *device);

enum gpud_restart_flags {
    GPUD_RESTART_CONTEXTS = 1 /* keep the supervisor, and give each context a new process */
};

/* For admins: starts the installed program in the daemon's place. Clients keep all that they hold.
 * This returns once the program has agreed, and GPUD_DAEMON_RESTARTING shows the rest. */
gpud_status gpud_daemon_restart(const gpud_connect_options *options, uint64_t flags);

/* Keeps a daemon that leaves when it is idle, as one that gpuctl has started does, for as long as
 * this process lives. That lasts across exec. */
gpud_status gpud_daemon_hold(const gpud_connect_options *options);

typedef struct gpud_metrics_info {
    const char *text; /* in Prometheus's format */
} gpud_metrics_info;

/* Only an admin gets other users' series. */
gpud_status gpud_daemon_metrics(const gpud_connect_options *options,
                                const gpud_metrics_info **metrics);

typedef struct gpud_cache_entry {
    const char *key;  /* the hash, in hexadecimal */
    const char *kind; /* "code" from a compile, or "find" from gpud_convolution_find() */
    const char *name; /* the source's name, or the convolution that was timed */
    const char *arch;
    uint64_t uid;
    uint64_t size;
    uint64_t last_used; /* in seconds since 1970 */
} gpud_cache_entry;

typedef struct gpud_cache_list_info {
    size_t count;
    const gpud_cache_entry *const *entries;
} gpud_cache_list_info;

enum gpud_cache_flags {
    GPUD_CACHE_ALL_USERS = 1 /* for admins; otherwise it is the caller's own entries */
};

gpud_status gpud_cache_list(const gpud_connect_options *options, uint64_t flags,
                            const gpud_cache_list_info **list);
gpud_status gpud_cache_clear(const gpud_connect_options *options, uint64_t flags);

/* ---- Devices --------------------------------------------------------------------------------- */

/* In a launch, a y or z of 0 counts as 1. */
typedef struct gpud_dim3 {
    uint64_t x, y, z;
} gpud_dim3;

enum gpud_device_flags {
    GPUD_DEVICE_COOPERATIVE = 1, /* supports GPUD_LAUNCH_COOPERATIVE */
    GPUD_DEVICE_FAILED = 2,      /* in a list: its contexts do not start */
    GPUD_DEVICE_DRAINED = 4,     /* in a list: it takes no new client */
    GPUD_DEVICE_DENIED = 8,      /* in a list: it needs a device node that this process lacks */
    /* Its memory outlives a fault, and can be read-only, opened from other contexts and exported.
     */
    GPUD_DEVICE_PROTECTS = 16
};

typedef struct gpud_attribute {
    uint64_t number; /* in HIP's hipDeviceAttribute_t, for any vendor's device */
    int64_t value;
} gpud_attribute;

/* A field or flag that is marked "in a list" is set in a list of devices, and not by
 * gpud_device_describe(). */
typedef struct gpud_device_info {
    const char *id;   /* "hip:0", "cuda:1", "cpu:0" */
    const char *name; /* the product */
    const char *arch; /* "gfx90a", "sm_90", "cpu" */
    uint64_t compute_units;
    uint64_t wave_size;
    uint64_t max_block_threads;
    gpud_dim3 max_block;
    gpud_dim3 max_grid;        /* in blocks */
    uint64_t max_grid_threads; /* in one dimension */
    uint64_t max_shared_bytes; /* in a block, static and dynamic */
    uint64_t total_memory;
    uint64_t free_memory;      /* what the caller can still get, within its quotas and caps */
    uint64_t context_memory;   /* in the buffers of the connection's context; 0 in a list */
    uint64_t max_unit_threads; /* resident on one compute unit */
    uint64_t flags;
    const char *uuid, *pci_address; /* empty where it has none */
    const char *problem;            /* in a list: why it has failed, else empty */
    uint64_t clients, contexts;     /* in a list: of all users */
    uint64_t persistent_buffers;    /* in a list: of all users */
    uint64_t held_memory;           /* in a list: the bytes that all users hold */
    uint64_t freed_memory;          /* in a list: freed, and not yet returned to the driver */
    const char *target;             /* `arch` with its settings: "gfx90a:sramecc+:xnack-" */
    size_t attribute_count;         /* clocks, caches, registers and the like */
    const gpud_attribute *const *attributes;
} gpud_device_info;

typedef struct gpud_device_list_info {
    size_t count;
    const gpud_device_info *const *devices;
} gpud_device_list_info;

/* Needs no connection, and reads only `socket` from the options. */
gpud_status gpud_device_list(const gpud_connect_options *options,
                             const gpud_device_list_info **list);

gpud_status gpud_device_describe(gpud_connection *connection, const gpud_device_info **info);

/* ---- Memory ---------------------------------------------------------------------------------- */

/* A place in a buffer, device or host. With `buffer` 0, `offset` is an address in this process. */
typedef struct gpud_ref {
    gpud_buffer buffer;
    uint64_t offset;
} gpud_ref;

gpud_ref gpud_at(gpud_buffer buffer, uint64_t offset);

/* Names an address in this process. One inside a host buffer is treated as pinned memory, and any
 * other as pageable memory. */
gpud_ref gpud_host(const void *address);

/* A new buffer reads as zeros. Its size may be 0. */
gpud_status gpud_alloc(gpud_connection *connection, uint64_t size, gpud_buffer *buffer);

/* Pinned host memory that this process and the device both map: copies run at the full speed of the
 * bus, and kernels can use it in place. */
gpud_status gpud_host_alloc(gpud_connection *connection, uint64_t size, gpud_buffer *buffer,
                            void **mapping);

enum gpud_alloc_flags {
    GPUD_ALLOC_HOST = 1 /* pinned host memory, which is not mapped; see gpud_host_export() */
};

typedef struct gpud_alloc_options {
    size_t struct_size;
    uint64_t flags;
    /* For host memory: where kernels should see it, if that is free and the driver allows. A caller
     * that maps it at the address that it gets can give host and kernels the same pointers. */
    uint64_t address;
} gpud_alloc_options;

/* Allocates, and gets gpud_buffer_address() in the same round trip. */
gpud_status gpud_alloc_with(gpud_connection *connection, uint64_t size,
                            const gpud_alloc_options *options, gpud_buffer *buffer,
                            uint64_t *address);

/* A new descriptor of the file in which a host buffer lies at `offset`, for mmap() or for another
 * connection's gpud_host_import(). The caller closes it. */
gpud_status gpud_host_export(gpud_connection *connection, gpud_buffer buffer, int *fd,
                             uint64_t *offset);

/* Makes a host buffer of whole pages in a memfd that is sealed with F_SEAL_SHRINK. The caller keeps
 * `fd`, and the file keeps its content when the buffer is freed. */
gpud_status gpud_host_import(gpud_connection *connection, int fd, uint64_t offset, uint64_t size,
                             const gpud_alloc_options *options, gpud_buffer *buffer,
                             uint64_t *address);

/* The memory lives until the connection's queued work is done; a host buffer is unmapped now. */
gpud_status gpud_free(gpud_connection *connection, gpud_buffer buffer);

enum gpud_buffer_flags {
    GPUD_BUFFER_READ_ONLY = 1,
    GPUD_BUFFER_BORROWED = 2 /* another context has published it */
};

typedef struct gpud_buffer_info {
    uint64_t size;
    void *mapping;     /* NULL for device memory */
    const char *label; /* the one that it is published with, else empty */
    uint64_t flags;
} gpud_buffer_info;

gpud_status gpud_buffer_describe(gpud_connection *connection, gpud_buffer buffer,
                                 const gpud_buffer_info **info);

/* The address at which kernels see `place`, for structs and tables that hold pointers. */
gpud_status gpud_buffer_address(gpud_connection *connection, gpud_ref place, uint64_t *address);

/* Copies in any direction on the default stream, and waits for it. The ranges must not overlap. */
gpud_status gpud_copy(gpud_connection *connection, gpud_ref to, gpud_ref from, uint64_t size);

/* A pageable source may be reused once this returns. A pageable destination holds the data once a
 * wait or a query has reported the copy done, and later copies from it see the data. A large copy
 * of pageable memory may block until its data has been moved, unless the stream is busy for long.
 */
gpud_status gpud_copy_async(gpud_connection *connection, gpud_ref to, gpud_ref from, uint64_t size,
                            gpud_stream stream);

typedef enum gpud_direction {
    GPUD_INFER_DIRECTION = 0,
    GPUD_HOST_TO_HOST = 1, /* host buffers and pageable memory are both "host" */
    GPUD_HOST_TO_DEVICE = 2,
    GPUD_DEVICE_TO_HOST = 3,
    GPUD_DEVICE_TO_DEVICE = 4,
    GPUD_DIRECTION_LIMIT = 0x7fffffff
} gpud_direction;

enum gpud_copy_flags {
    GPUD_COPY_ASYNC = 1 /* queue it, and do not wait for the stream */
};

typedef struct gpud_copy_options {
    size_t struct_size;
    gpud_stream stream;
    uint64_t flags;
    uint64_t rows;                 /* of `size` bytes each; 0 counts as 1 */
    uint64_t to_pitch, from_pitch; /* from one row's start to the next; 0 for `size` */
    gpud_direction direction;      /* a copy that goes another way is refused */
} gpud_copy_options;

/* The general form: on any stream, in two dimensions, with a stated direction. */
gpud_status gpud_copy_with(gpud_connection *connection, gpud_ref to, gpud_ref from, uint64_t size,
                           const gpud_copy_options *options);

/* gpud_copy, to and from a buffer. */
gpud_status gpud_write(gpud_connection *connection, gpud_buffer to, uint64_t offset,
                       const void *from, uint64_t size);
gpud_status gpud_read(gpud_connection *connection, void *to, gpud_buffer from, uint64_t offset,
                      uint64_t size);

/* Stores `count` values of 8, 16 or 32 bits in a buffer. */
gpud_status gpud_fill(gpud_connection *connection, gpud_ref to, uint32_t value, unsigned bits,
                      uint64_t count);
gpud_status gpud_fill_async(gpud_connection *connection, gpud_ref to, uint32_t value, unsigned bits,
                            uint64_t count, gpud_stream stream);

/* ---- Streams and events ---------------------------------------------------------------------- */

/* Each connection has its own default stream. As in HIP, it and the blocking streams (those without
 * GPUD_STREAM_NON_BLOCKING) wait for each other's earlier work. It does not wait for other
 * connections. */
enum {
    GPUD_DEFAULT_STREAM = 0
};

enum gpud_stream_flags {
    GPUD_STREAM_NON_BLOCKING = 1 /* not ordered against the default stream */
};

typedef struct gpud_stream_options {
    size_t struct_size;
    uint64_t flags;
    int64_t priority; /* below 0 is high and above 0 is low */
} gpud_stream_options;

gpud_status gpud_stream_create(gpud_connection *connection, const gpud_stream_options *options,
                               gpud_stream *stream);

/* Work that is queued still runs. An error in that work is reported on the default stream. */
gpud_status gpud_stream_destroy(gpud_connection *connection, gpud_stream stream);

/* Each returns and clears the stream's error, once its earlier work is done. */
gpud_status gpud_stream_wait(gpud_connection *connection, gpud_stream stream);
/* GPUD_TIMED_OUT when the time is up. */
gpud_status gpud_stream_wait_for(gpud_connection *connection, gpud_stream stream,
                                 uint64_t microseconds);
/* GPUD_NOT_READY while work is left. */
gpud_status gpud_stream_query(gpud_connection *connection, gpud_stream stream);

enum gpud_wait_flags {
    GPUD_WAIT_POLL = 1, /* GPUD_NOT_READY rather than wait */
    GPUD_WAIT_ANY = 2   /* of several streams, the first to finish is enough */
};

typedef struct gpud_wait_options {
    size_t struct_size;
    uint64_t flags;
    uint64_t timeout_microseconds; /* then GPUD_TIMED_OUT; 0 for none */
    uint64_t value;                /* the count that a published event must reach */
} gpud_wait_options;

/* Returns and clears the first error among them, and leaves any other. `index`, which may be NULL,
 * gets the position of the stream that ended the wait, and stays as it was after an error. */
gpud_status gpud_streams_wait(gpud_connection *connection, const gpud_stream *streams, size_t count,
                              const gpud_wait_options *options, size_t *index);

/* Waits for all this connection's work, and for nobody else's. Clears every stream's error and
 * returns the first. */
gpud_status gpud_wait_all(gpud_connection *connection, const gpud_wait_options *options);

enum gpud_event_flags {
    GPUD_EVENT_NO_TIMING = 1 /* take no time stamps, which is cheaper */
};

typedef struct gpud_event_options {
    size_t struct_size;
    uint64_t flags;
} gpud_event_options;

gpud_status gpud_event_create(gpud_connection *connection, const gpud_event_options *options,
                              gpud_event *event);
gpud_status gpud_event_destroy(gpud_connection *connection, gpud_event event);

/* Queued: the event is done when the stream's earlier work is. */
gpud_status gpud_event_record(gpud_connection *connection, gpud_event event, gpud_stream stream);

/* As in HIP, these concern the event's last record, and an event that was never recorded is done.
 * An error in that work is returned, and stays on its stream too. */
gpud_status gpud_event_wait(gpud_connection *connection, gpud_event event,
                            const gpud_wait_options *options);
gpud_status gpud_event_query(gpud_connection *connection, gpud_event event);

/* Queued: holds the stream's later work until the event is done. `value` is 0, or the count that a
 * published event must reach. */
gpud_status gpud_stream_wait_event(gpud_connection *connection, gpud_stream stream,
                                   gpud_event event, uint64_t value);

/* GPUD_NOT_READY until both have finished. */
gpud_status gpud_event_elapsed(gpud_connection *connection, gpud_event start, gpud_event stop,
                               double *milliseconds);

/* ---- Waiting without blocking ---------------------------------------------------------------- */

/* Gets what the matching wait would have returned; gpud_error_message() describes an error. It may
 * call the library, but not gpud_disconnect(). */
typedef void (*gpud_callback)(gpud_status status, void *user_data);

/* Each starts a wait and returns. The callback runs exactly once, in gpud_dispatch(), unless the
 * connection is closed first. */
gpud_status gpud_stream_notify(gpud_connection *connection, gpud_stream stream,
                               gpud_callback callback, void *user_data);
gpud_status gpud_event_notify(gpud_connection *connection, gpud_event event, uint64_t value,
                              gpud_callback callback, void *user_data);

/* For host work in the middle of a stream. The callback is due when the stream's earlier work is
 * done; an error in that work also stays on the stream. The later work waits until the uint64_t at
 * `word`, in a host buffer, is at least `value`. Storing it takes no call, so it works while other
 * threads wait for room in the queue. */
gpud_status gpud_stream_hold(gpud_connection *connection, gpud_stream stream, gpud_ref word,
                             uint64_t value, gpud_callback callback, void *user_data);

/* A descriptor that is readable when gpud_dispatch() has work. Do not read or close it. */
gpud_status gpud_poll_fd(gpud_connection *connection, int *fd);

/* Runs the callbacks that are due, on this thread, and never blocks. */
gpud_status gpud_dispatch(gpud_connection *connection);

/* ---- Sharing between processes --------------------------------------------------------------- */

enum gpud_share_flags {
    GPUD_SHARE_PERSISTENT = 1, /* the buffer and its context live until gpud_unpublish() */
    GPUD_SHARE_HOST = 2,       /* in a list: a host buffer */
    GPUD_SHARE_EVENT = 4,      /* in a list: an event */
    /* Once the connection's earlier work is done, nobody can write this device buffer again. It may
     * move for that, so take its address afterwards. */
    GPUD_SHARE_READ_ONLY = 8
};

typedef struct gpud_publish_options {
    size_t struct_size;
    uint64_t flags;
    const char *label; /* free text for those who open it, such as its type and shape */
} gpud_publish_options;

/* Lets other clients open a buffer or an event. The name lasts while any client of this context
 * holds an id for the object. A published event counts how often it is recorded: a wait for the
 * value n ends when its n-th record is done, and fails with GPUD_CANCELLED if the publisher
 * destroys the event first. */
gpud_status gpud_publish(gpud_connection *connection, uint64_t buffer_or_event, const char *name,
                         const gpud_publish_options *options);

/* Removes the name. Clients that have opened the object can go on using it. */
gpud_status gpud_unpublish(gpud_connection *connection, const char *name);

/* The same memory, with no copy: this context's buffer of that name, or else the one in another of
 * this user's contexts on the device. A host buffer is mapped; gpud_buffer_describe() says where.
 */
gpud_status gpud_buffer_open(gpud_connection *connection, const char *name, gpud_buffer *buffer);
/* Only from this context. */
gpud_status gpud_event_open(gpud_connection *connection, const char *name, gpud_event *event);

typedef struct gpud_export_info {
    uint64_t size, offset; /* of the buffer, in its chunk */
    uint64_t chunk_size;   /* what the descriptor stands for; map all of it */
    uint64_t flags;        /* gpud_buffer_flags; map it as they say */
} gpud_export_info;

/* A descriptor of a device buffer's memory, for a process with a GPU context of its own. It suits
 * hipMemImportFromShareableHandle(), its CUDA twin, or on the CPU device mmap(). The caller closes
 * it, and keeps the buffer for as long as the memory is in use. */
gpud_status gpud_buffer_export(gpud_connection *connection, gpud_buffer buffer, int *fd,
                               const gpud_export_info **info);

typedef struct gpud_share {
    const char *name, *label;
    const char *device, *context;
    uint64_t size;
    uint64_t flags;
    uint64_t id;           /* for gpud_share_remove() */
    uint64_t uid;          /* who has published it */
    const char *container; /* the publisher's container, else empty */
} gpud_share;

typedef struct gpud_share_list_info {
    size_t count;
    const gpud_share *const *shares;
} gpud_share_list_info;

/* What is published in all this user's contexts. Reads only `socket` from the options. */
gpud_status gpud_share_list(const gpud_connect_options *options, const gpud_share_list_info **list);
/* For admins: the same for all users and containers. */
gpud_status gpud_share_list_all(const gpud_connect_options *options,
                                const gpud_share_list_info **list);
/* gpud_unpublish() in any of this user's contexts, or for an admin in anyone's. */
gpud_status gpud_share_remove(const gpud_connect_options *options, uint64_t id);

/* ---- Modules and kernels --------------------------------------------------------------------- */

typedef struct gpud_header {
    const char *path; /* relative to the same directory as the source's name, or absolute */
    const char *text;
} gpud_header;

typedef struct gpud_compile_options {
    size_t struct_size;
    const char *name; /* the file name that diagnostics show */
    /* -DNAME[=VALUE], -UNAME, -IDIRECTORY, -O0 to -O3, -ffast-math, -fpin-macro=NAME, -g,
     * -std=c++11 to -std=c++20, -w. With -S, gpud_build_file() gives assembly in place of code. */
    const char *const *options;
    size_t option_count;
    /* Headers held in memory. Those on disk are found through the name's directory and -I. */
    const gpud_header *headers;
    size_t header_count;
    /* Template instances, such as "k<float,16>", to compile with the module. Any other instance is
     * compiled when it is looked up, which is not possible if the source has device variables. */
    const char *const *kernels;
    size_t kernel_count;
    /* The paths of further sources, each compiled by itself and linked with this one. One that is
     * among `headers` is taken from there. */
    const char *const *sources;
    size_t source_count;
} gpud_compile_options;

/* Compiles HIP source for the connection's device. The daemon reads no file of the caller's: the
 * library finds the headers that the source includes, and sends them along. */
gpud_status gpud_compile(gpud_connection *connection, const char *source,
                         const gpud_compile_options *options, gpud_module *module);
gpud_status gpud_compile_file(gpud_connection *connection, const char *path,
                              const gpud_compile_options *options, gpud_module *module);

typedef struct gpud_code_info {
    const void *code;
    uint64_t size;
    const char *log;
    size_t header_count; /* the files that the library read for its includes */
    const char *const *headers;
} gpud_code_info;

/* Compiles for "gfx90a", "sm_90" or "cpu", for example, with no such device. The result is a
 * standard code object that also holds its kernels' signatures. Reads only `socket` from `daemon`.
 */
gpud_status gpud_build_file(const gpud_connect_options *daemon, const char *path, const char *arch,
                            const gpud_compile_options *options, const gpud_code_info **code);

/* Whether data starts like something for gpud_module_load(), rather than like source. */
int gpud_is_code(const void *data, uint64_t size);

/* Loads an AMDGPU ELF or offload bundle, a cubin, a fatbin, PTX, or what gpud_build_file() made.
 * Signatures that come from another compiler may give only sizes. */
gpud_status gpud_module_load(gpud_connection *connection, const void *code, uint64_t size,
                             gpud_module *module);
gpud_status gpud_module_load_file(gpud_connection *connection, const char *path,
                                  gpud_module *module);

enum gpud_load_flags {
    /* For libraries with thousands of kernels. Kernels and variables are found by their exact
     * symbols, as in HIP, and a kernel is made ready only when it is looked up. The module's info
     * lists no kernels, and parameters have only offsets and sizes. */
    GPUD_LOAD_BY_SYMBOL = 1
};

typedef struct gpud_load_options {
    size_t struct_size;
    uint64_t flags;
    const char *name; /* what errors call code from memory */
} gpud_load_options;

/* As the two above, but code for another device fails with GPUD_WRONG_TARGET. */
gpud_status gpud_module_load_with(gpud_connection *connection, const void *code, uint64_t size,
                                  const gpud_load_options *options, gpud_module *module);
gpud_status gpud_module_load_file_with(gpud_connection *connection, const char *path,
                                       const gpud_load_options *options, gpud_module *module);

/* The size of a code object, from its own headers, which must be sound; 0 if it is none. PTX must
 * end with a NUL. */
uint64_t gpud_code_size(const void *code);

typedef struct gpud_symbol_list_info {
    size_t count;
    const char *const *symbols;
} gpud_symbol_list_info;

/* The kernels of a module that was loaded with GPUD_LOAD_BY_SYMBOL. */
gpud_status gpud_module_symbols(gpud_connection *connection, gpud_module module,
                                const gpud_symbol_list_info **list);

/* Also frees its kernels and variables, once the connection's queued work is done. */
gpud_status gpud_module_unload(gpud_connection *connection, gpud_module module);

typedef enum gpud_type {
    GPUD_TYPE_NONE = 0,
    GPUD_TYPE_BOOL = 1,
    GPUD_TYPE_I8 = 2,
    GPUD_TYPE_U8 = 3,
    GPUD_TYPE_I16 = 4,
    GPUD_TYPE_U16 = 5,
    GPUD_TYPE_I32 = 6,
    GPUD_TYPE_U32 = 7,
    GPUD_TYPE_I64 = 8,
    GPUD_TYPE_U64 = 9,
    GPUD_TYPE_F16 = 10,
    GPUD_TYPE_BF16 = 11,
    GPUD_TYPE_F32 = 12,
    GPUD_TYPE_F64 = 13,
    GPUD_TYPE_LIMIT = 0x7fffffff
} gpud_type;

/* "f32" and 4, for example; NULL and 0 for what is no number type. */
const char *gpud_type_name(gpud_type type);
size_t gpud_type_size(gpud_type type);

/* Converts `count` numbers on the host, as a launch converts its arguments: reals are rounded to
 * nearest, and a value that the new type cannot hold (300 as u8, 2.5 as i32) is refused. */
gpud_status gpud_convert(void *to, gpud_type to_type, const void *from, gpud_type from_type,
                         uint64_t count);

typedef enum gpud_param_kind {
    GPUD_PARAM_OPAQUE = 0, /* only its size is known */
    GPUD_PARAM_SCALAR = 1,
    GPUD_PARAM_POINTER = 2,
    GPUD_PARAM_STRUCT = 3, /* vectors such as float4 too */
    GPUD_PARAM_KIND_LIMIT = 0x7fffffff
} gpud_param_kind;

enum gpud_param_flags {
    GPUD_PARAM_READ_ONLY = 1 /* a pointer to const */
};

/* A kernel's parameter, or a field of one. */
typedef struct gpud_param {
    const char *name;      /* empty when it has none; a nested field is "inner.x" or "items[1].x" */
    const char *type_name; /* as the source spells it */
    gpud_param_kind kind;
    gpud_type type;  /* a scalar's type, or that of the numbers that a pointer points to */
    uint64_t offset; /* in the packed arguments; for a field, in its parameter */
    uint64_t size;
    uint64_t count;        /* the elements of a field that is an array of scalars, else 1 */
    uint64_t element_size; /* of what a pointer points to; 0 for void */
    uint64_t flags;
    size_t field_count; /* a struct's scalars and pointers, in order */
    const struct gpud_param *const *fields;
    size_t element_field_count; /* those of the struct that a pointer points to; 0 if unknown */
    const struct gpud_param *const *element_fields;
} gpud_param;

enum gpud_signature_flags {
    GPUD_SIGNATURE_TEMPLATE = 1 /* has no parameters until it is looked up with arguments */
};

typedef struct gpud_signature {
    const char *name;
    const char *declaration; /* "saxpy(int n, float a, const float *x, float *y)" */
    uint64_t flags;
    size_t param_count;
    const gpud_param *const *params;
    /* The variables that the kernel reads and that only its program's host code would set: they
     * have no initializer, and no device code writes them. They are named as a module's are. */
    size_t host_variable_count;
    const char *const *host_variables;
} gpud_signature;

typedef struct gpud_module_info {
    const char *log; /* the compiler's warnings */
    size_t kernel_count;
    const gpud_signature *const *kernels;
    size_t header_count; /* the files that the library read for its includes */
    const char *const *headers;
    size_t global_count; /* its __device__ and __constant__ variables */
    const gpud_param *const *globals;
} gpud_module_info;

gpud_status gpud_module_describe(gpud_connection *connection, gpud_module module,
                                 const gpud_module_info **info);

/* `name` is "saxpy" (extern "C" or not), "ns::saxpy", "k<float,16>" or "overloaded(int *)"; NULL
 * picks a module's only kernel. */
gpud_status gpud_kernel_find(gpud_connection *connection, gpud_module module, const char *name,
                             gpud_kernel *kernel);

enum gpud_kernel_flags {
    GPUD_KERNEL_PARTIAL_BLOCKS = 1 /* supports GPUD_LAUNCH_PARTIAL_BLOCKS */
};

typedef struct gpud_kernel_info {
    const gpud_signature *signature;
    uint64_t max_block_threads;
    uint64_t static_shared_bytes;
    uint64_t max_dynamic_shared_bytes;
    uint64_t registers;          /* for each thread; 0 on the CPU */
    uint64_t local_bytes;        /* for each thread */
    uint64_t best_block_threads; /* the block size that keeps the most threads resident */
    uint64_t flags;
} gpud_kernel_info;

gpud_status gpud_kernel_describe(gpud_connection *connection, gpud_kernel kernel,
                                 const gpud_kernel_info **info);

/* How many such blocks are resident on one compute unit at once. */
gpud_status gpud_kernel_occupancy(gpud_connection *connection, gpud_kernel kernel,
                                  uint64_t block_threads, uint64_t shared_bytes, uint64_t *blocks);

/* A __device__ or __constant__ variable, as a buffer for any copy, fill or launch. Each module has
 * its own, and the id lasts as long as the module. */
gpud_status gpud_global_find(gpud_connection *connection, gpud_module module, const char *name,
                             gpud_buffer *buffer);

/* gpud_global_find() and gpud_copy_with() in one. */
gpud_status gpud_global_write(gpud_connection *connection, gpud_module module, const char *name,
                              uint64_t offset, gpud_ref from, uint64_t size,
                              const gpud_copy_options *options);
gpud_status gpud_global_read(gpud_connection *connection, gpud_ref to, gpud_module module,
                             const char *name, uint64_t offset, uint64_t size,
                             const gpud_copy_options *options);

/* ---- Launches -------------------------------------------------------------------------------- */

typedef enum gpud_arg_kind {
    GPUD_ARG_NULL = 0,   /* a null pointer */
    GPUD_ARG_INT = 1,    /* `integer`; this and the next two become the parameter's number type */
    GPUD_ARG_UINT = 2,   /* `integer`, read as unsigned */
    GPUD_ARG_REAL = 3,   /* `real` */
    GPUD_ARG_BUFFER = 4, /* `ref`, for a pointer */
    GPUD_ARG_BYTES = 5,  /* `size` bytes at `data`, exactly the parameter's */
    GPUD_ARG_IN = 6,     /* these three are arrays of `size` bytes at `data`, for gpud_run() */
    GPUD_ARG_OUT = 7,
    GPUD_ARG_IN_OUT = 8,
    GPUD_ARG_KIND_LIMIT = 0x7fffffff
} gpud_arg_kind;

typedef struct gpud_arg {
    gpud_arg_kind kind;
    int64_t integer;
    double real;
    gpud_ref ref;
    const void *data;
    uint64_t size;
} gpud_arg;

gpud_arg gpud_arg_int(int64_t value);
gpud_arg gpud_arg_uint(uint64_t value);
gpud_arg gpud_arg_real(double value);
/* Buffer 0 at offset 0 is a null pointer. */
gpud_arg gpud_arg_buffer(gpud_buffer buffer, uint64_t offset);
/* For structs and vectors. The bytes are read during the launch call. */
gpud_arg gpud_arg_bytes(const void *data, uint64_t size);

gpud_arg gpud_arg_in(const void *data, uint64_t size);
/* The kernel finds it filled with zeros. */
gpud_arg gpud_arg_out(void *data, uint64_t size);
gpud_arg gpud_arg_in_out(void *data, uint64_t size);

/* In a cooperative launch all blocks are resident at once, so they can wait for each other through
 * atomics or grid_group::sync(). It needs a device with GPUD_DEVICE_COOPERATIVE, and a grid that
 * fits on it. */
enum gpud_launch_flags {
    GPUD_LAUNCH_COOPERATIVE = 1,
    /* Run exactly `threads`, so that the last block of a dimension may be smaller. Only AMD GPUs
     * can, and only with code that was not compiled for whole blocks. Not for gpud_run(). */
    GPUD_LAUNCH_PARTIAL_BLOCKS = 2,
    /* Fail with GPUD_OVERRUN if the kernel writes to the guards of a buffer that was opened from a
     * connection with GPUD_CONNECT_CHECK. `start` and `stop` still time the kernel alone. Not for
     * gpud_run() or a capture. */
    GPUD_LAUNCH_CHECK_GUARDS = 4
};

typedef struct gpud_launch_options {
    size_t struct_size;
    gpud_dim3 grid;        /* the size in blocks, or */
    gpud_dim3 threads;     /* the size in threads, rounded up to whole blocks */
    gpud_dim3 block;       /* by default up to 256 threads, spread over the dimensions in use */
    uint64_t shared_bytes; /* dynamic shared memory */
    gpud_stream stream;
    gpud_event start, stop; /* recorded around the kernel */
    uint64_t flags;
} gpud_launch_options;

/* Queued. The daemon checks the arguments against the kernel's signature. */
gpud_status gpud_launch(gpud_connection *connection, gpud_kernel kernel,
                        const gpud_launch_options *options, const gpud_arg *args, size_t count);

/* HIP's two forms: a pointer to each parameter's value, and all values in one block at the
 * signature's offsets, with or without padding at its end. A pointer's value is what
 * gpud_buffer_address() returns. */
gpud_status gpud_launch_pointers(gpud_connection *connection, gpud_kernel kernel,
                                 const gpud_launch_options *options, void *const *values);
gpud_status gpud_launch_packed(gpud_connection *connection, gpud_kernel kernel,
                               const gpud_launch_options *options, const void *block,
                               uint64_t size);

/* Allocates and uploads the arrays among `args`, launches, waits, downloads and frees. That is one
 * round trip while the arrays have at most 64 MiB each way. */
gpud_status gpud_run(gpud_connection *connection, gpud_kernel kernel,
                     const gpud_launch_options *options, const gpud_arg *args, size_t count);

typedef struct gpud_output_info {
    const char *text; /* ends with a NUL */
    uint64_t size;
} gpud_output_info;

/* Takes what this connection's kernels have printed with printf or assert. A kernel's text is
 * available once a wait for that kernel has returned, and stays so after the context is lost. */
gpud_status gpud_output_take(gpud_connection *connection, const gpud_output_info **output);

/* ---- Graphs ---------------------------------------------------------------------------------- */

/* From now on the stream's launches, copies between buffers and fills are recorded and not run.
 * Another stream joins the capture by waiting for an event that was recorded in it. Before the
 * capture ends, the first stream must wait for that stream's work in the same way. A wait by the
 * host, a copy of pageable memory or any error invalidates the capture. */
gpud_status gpud_capture_begin(gpud_connection *connection, gpud_stream stream);

/* Ends the capture, even an invalidated one. A graph keeps the buffers and modules that it uses
 * alive. */
gpud_status gpud_capture_end(gpud_connection *connection, gpud_stream stream, gpud_graph *graph);

/* An independent copy, with arguments of its own. A graph can be launched with or without this. */
gpud_status gpud_graph_instantiate(gpud_connection *connection, gpud_graph graph,
                                   gpud_graph *instance);

/* Queued, on any stream. */
gpud_status gpud_graph_launch(gpud_connection *connection, gpud_graph graph, gpud_stream stream);

typedef struct gpud_node_args {
    const gpud_arg *args; /* NULL keeps the node's own */
    size_t count;
} gpud_node_args;

/* The same with other arguments, for this launch alone. `nodes` has an element for each of the
 * graph's first `count` nodes. If an argument is wrong no node runs, and the stream's next wait
 * says why. */
gpud_status gpud_graph_launch_with(gpud_connection *connection, gpud_graph graph,
                                   gpud_stream stream, const gpud_node_args *nodes, size_t count);

/* Changes a kernel node for later launches. Nodes count from 0 in the order of their capture. With
 * no size in `options` the node keeps its grid and block. */
gpud_status gpud_graph_update(gpud_connection *connection, gpud_graph graph, uint64_t node,
                              const gpud_launch_options *options, const gpud_arg *args,
                              size_t count);

typedef struct gpud_graph_info {
    size_t node_count;
    const char *const *nodes; /* "kernel 'saxpy'", "a copy" or "a fill", for example */
} gpud_graph_info;

gpud_status gpud_graph_describe(gpud_connection *connection, gpud_graph graph,
                                const gpud_graph_info **info);
gpud_status gpud_graph_destroy(gpud_connection *connection, gpud_graph graph);

/* ---- Tensor, convolution and pooling descriptors --------------------------------------------- */

/* A descriptor never changes and needs no connection, so threads and connections can share it. It
 * may be destroyed as soon as a call has returned. Each _destroy takes NULL. */
typedef struct gpud_tensor gpud_tensor;
typedef struct gpud_convolution gpud_convolution;
typedef struct gpud_pooling gpud_pooling;

enum {
    GPUD_MAX_RANK = 5,
    GPUD_MAX_SPATIAL = 3
};

/* The order in memory, outermost first. Whatever it is, lengths and strides are listed as N, C,
 * (D,) H, W; for weights those are the output channels, a group's input channels and the filter. */
typedef enum gpud_layout {
    GPUD_LAYOUT_ROW_MAJOR = 0, /* any rank; with 4 or 5 dimensions it becomes NCHW or NCDHW */
    GPUD_LAYOUT_NCHW = 1,
    GPUD_LAYOUT_NHWC = 2,
    GPUD_LAYOUT_CHWN = 3,
    GPUD_LAYOUT_NCDHW = 4,
    GPUD_LAYOUT_NDHWC = 5,
    GPUD_LAYOUT_STRIDED = 6, /* in an info: its strides are those of no other layout */
    GPUD_LAYOUT_LIMIT = 0x7fffffff
} gpud_layout;

typedef struct gpud_tensor_options {
    size_t struct_size;
    gpud_layout layout;
    const uint64_t *strides; /* in place of a layout: one for each dimension, in elements */
    /* That many channels lie side by side, and the channels' stride steps from one such vector to
     * the next: NCHW with 4 is NCHWc4. It must divide C. */
    uint64_t vector_length;
} gpud_tensor_options;

/* `type` is GPUD_TYPE_F32, GPUD_TYPE_F16 or GPUD_TYPE_BF16, and `rank` is 1 to 5. */
gpud_status gpud_tensor_create(gpud_type type, const uint64_t *lengths, size_t rank,
                               const gpud_tensor_options *options, gpud_tensor **tensor);
void gpud_tensor_destroy(gpud_tensor *tensor);

enum gpud_tensor_flags {
    GPUD_TENSOR_PACKED = 1 /* its elements neither leave gaps nor overlap */
};

typedef struct gpud_tensor_info {
    gpud_type type;
    gpud_layout layout;
    size_t rank;
    uint64_t lengths[GPUD_MAX_RANK], strides[GPUD_MAX_RANK];
    uint64_t vector_length;
    uint64_t element_count;
    uint64_t element_space; /* from its first element to its last, with the gaps */
    uint64_t size;          /* the same in bytes: what its buffer must hold */
    uint64_t flags;
} gpud_tensor_info;

gpud_status gpud_tensor_describe(const gpud_tensor *tensor, const gpud_tensor_info **info);

typedef enum gpud_padding_mode {
    GPUD_PADDING_EXPLICIT = 0, /* `padding` on both sides */
    /* Pads so that each output length is the input's divided by the stride, rounded up. If the
     * total padding is odd, the extra element goes at the end. */
    GPUD_PADDING_SAME = 1,
    GPUD_PADDING_VALID = 2, /* none */
    GPUD_PADDING_LIMIT = 0x7fffffff
} gpud_padding_mode;

enum gpud_convolution_flags {
    GPUD_CONVOLUTION_ALLOW_TF32 = 1 /* an algorithm may round float's operands to 11 bits */
};

/* Here and for pooling, an array starts with H, W in two dimensions and holds D, H, W in three. */
typedef struct gpud_convolution_options {
    size_t struct_size;
    gpud_padding_mode padding_mode;
    uint64_t padding[GPUD_MAX_SPATIAL];
    uint64_t stride[GPUD_MAX_SPATIAL], dilation[GPUD_MAX_SPATIAL]; /* 1 by default */
    uint64_t groups;                                               /* 1 by default */
    uint64_t flags;
} gpud_convolution_options;

/* A cross-correlation, as in every neural network library, in 2 or 3 `dimensions`. */
gpud_status gpud_convolution_create(size_t dimensions, const gpud_convolution_options *options,
                                    gpud_convolution **convolution);
void gpud_convolution_destroy(gpud_convolution *convolution);

typedef struct gpud_convolution_info {
    size_t dimensions;
    gpud_padding_mode padding_mode;
    uint64_t padding[GPUD_MAX_SPATIAL], stride[GPUD_MAX_SPATIAL], dilation[GPUD_MAX_SPATIAL];
    uint64_t groups;
    uint64_t flags;
} gpud_convolution_info;

gpud_status gpud_convolution_describe(const gpud_convolution *convolution,
                                      const gpud_convolution_info **info);

typedef enum gpud_pooling_mode {
    GPUD_POOLING_MAX = 0,            /* a NaN wins */
    GPUD_POOLING_AVERAGE = 1,        /* of the elements that lie in the input */
    GPUD_POOLING_AVERAGE_PADDED = 2, /* the padding counts too, as zeros */
    GPUD_POOLING_LIMIT = 0x7fffffff
} gpud_pooling_mode;

typedef struct gpud_pooling_options {
    size_t struct_size;
    gpud_padding_mode padding_mode;
    uint64_t padding[GPUD_MAX_SPATIAL]; /* less than the window */
    uint64_t stride[GPUD_MAX_SPATIAL];  /* the window's length by default */
} gpud_pooling_options;

/* `window` has a length for each of the 2 or 3 `dimensions`. */
gpud_status gpud_pooling_create(gpud_pooling_mode mode, const uint64_t *window, size_t dimensions,
                                const gpud_pooling_options *options, gpud_pooling **pooling);
void gpud_pooling_destroy(gpud_pooling *pooling);

typedef struct gpud_pooling_info {
    size_t dimensions;
    gpud_pooling_mode mode;
    gpud_padding_mode padding_mode;
    uint64_t window[GPUD_MAX_SPATIAL], padding[GPUD_MAX_SPATIAL], stride[GPUD_MAX_SPATIAL];
} gpud_pooling_info;

gpud_status gpud_pooling_describe(const gpud_pooling *pooling, const gpud_pooling_info **info);

typedef struct gpud_shape_info {
    size_t rank;
    uint64_t lengths[GPUD_MAX_RANK];
    /* The padding that the padding mode gives for this input. */
    uint64_t padding_before[GPUD_MAX_SPATIAL], padding_after[GPUD_MAX_SPATIAL];
} gpud_shape_info;

/* The lengths that the output must have. */
gpud_status gpud_convolution_output_shape(const gpud_convolution *convolution,
                                          const gpud_tensor *input, const gpud_tensor *weights,
                                          const gpud_shape_info **shape);
gpud_status gpud_pooling_output_shape(const gpud_pooling *pooling, const gpud_tensor *input,
                                      const gpud_shape_info **shape);

/* ---- Running convolutions, pooling and matrix products --------------------------------------- */

enum gpud_find_flags {
    GPUD_FIND_NO_CACHE = 1, /* measure anew, and keep nothing */
    GPUD_FIND_PLAIN = 2     /* consider only "gpud-plain", the simplest algorithm */
};

typedef struct gpud_find_options {
    size_t struct_size;
    uint64_t flags;
} gpud_find_options;

typedef struct gpud_algorithm {
    const char *name; /* "gpud-tiled", "miopen-winograd" or "cudnn-fft", for example */
    double milliseconds;
    uint64_t workspace_size;
} gpud_algorithm;

enum gpud_ranking_flags {
    GPUD_RANKING_CACHED = 1 /* an earlier find measured it */
};

typedef struct gpud_ranking_info {
    size_t count;                            /* at least 1 */
    const gpud_algorithm *const *algorithms; /* the fastest first */
    const char *library;                     /* the vendor's, such as "cuDNN 9.19.0", else empty */
    const char *library_problem;             /* why it offers no algorithm, else empty */
    uint64_t flags;
} gpud_ranking_info;

/* Ranks the algorithms that need at most `workspace_limit` bytes: 0 allows none, and UINT64_MAX
 * any. A process of the daemon's times them on tensors of its own, within this user's quota, unless
 * the user's cache already holds the result. */
gpud_status gpud_convolution_find(gpud_connection *connection, const gpud_convolution *convolution,
                                  const gpud_tensor *input, const gpud_tensor *weights,
                                  const gpud_tensor *output, uint64_t workspace_limit,
                                  const gpud_find_options *options,
                                  const gpud_ranking_info **ranking);

/* The most workspace that any algorithm needs. This runs gpud_convolution_find(), whose result is
 * then in the cache. */
gpud_status gpud_convolution_workspace_size(gpud_connection *connection,
                                            const gpud_convolution *convolution,
                                            const gpud_tensor *input, const gpud_tensor *weights,
                                            const gpud_tensor *output,
                                            const gpud_find_options *options, uint64_t *size);

typedef struct gpud_plan_options {
    size_t struct_size;
    uint64_t flags;        /* gpud_find_flags */
    const char *algorithm; /* from a ranking; else the fastest whose workspace the quota allows */
} gpud_plan_options;

/* A plan is an operation that is ready to run: its code is loaded and its workspace allocated.
 * Like loading a module, making one waits until no long kernel runs in the context. */
gpud_status gpud_convolution_plan(gpud_connection *connection, const gpud_convolution *convolution,
                                  const gpud_tensor *input, const gpud_tensor *weights,
                                  const gpud_tensor *output, const gpud_plan_options *options,
                                  gpud_plan *plan);
gpud_status gpud_pooling_plan(gpud_connection *connection, const gpud_pooling *pooling,
                              const gpud_tensor *input, const gpud_tensor *output, gpud_plan *plan);

/* output = a times b, summed in float. Each is a matrix, or with three lengths a batch of them. A
 * single factor serves the whole batch, and a transposed one has its strides swapped. The plan uses
 * rocBLAS or cuBLAS where that takes the strides, unless `flags` is GPUD_FIND_PLAIN. */
gpud_status gpud_matmul_plan(gpud_connection *connection, const gpud_tensor *a,
                             const gpud_tensor *b, const gpud_tensor *output, uint64_t flags,
                             gpud_plan *plan);

typedef struct gpud_plan_info {
    const char *algorithm;
    uint64_t workspace_size;
    uint64_t alignment; /* a tensor's offset in its buffer must be a multiple of this */
} gpud_plan_info;

gpud_status gpud_plan_describe(gpud_connection *connection, gpud_plan plan,
                               const gpud_plan_info **info);
/* It lives until the connection's queued work is done, and while a graph uses it. */
gpud_status gpud_plan_destroy(gpud_connection *connection, gpud_plan plan);

/* Queued, and can be captured. The tensors lie in device or host buffers. The output's elements are
 * overwritten, and the gaps between them are left alone. No output element may overlap an input. */
gpud_status gpud_convolution_forward(gpud_connection *connection, gpud_plan plan, gpud_ref input,
                                     gpud_ref weights, gpud_ref output, gpud_stream stream);
gpud_status gpud_pooling_forward(gpud_connection *connection, gpud_plan plan, gpud_ref input,
                                 gpud_ref output, gpud_stream stream);
gpud_status gpud_matmul_forward(gpud_connection *connection, gpud_plan plan, gpud_ref a, gpud_ref b,
                                gpud_ref output, gpud_stream stream);

#ifdef __cplusplus
}
#endif

#endif
