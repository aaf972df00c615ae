/* What the sessions of one context process have in common: the device, its memory, the scheduler
 * and the published names. All of it belongs to the loop's thread, so there are no locks. */
#pragma once

#include "daemon/context/batch/batcher.h"
#include "daemon/context/sched/timeline.h"
#include "daemon/context/sched/zeroer.h"
#include "daemon/context/session/buffer_map.h"
#include "daemon/context/session/share.h"
#include "daemon/context/session/suspects.h"
#include "daemon/device/device.h"
#include "proto/limits.h"

struct context_config {
    uv_loop_t *loop;
    struct rpc_peer *supervisor;
    struct context_page *page;
};

struct context {
    struct context_config config;
    msgpack_zone zone; /* holds the texts of the next group */

    wire_device device;
    char target[ARCH_SIZE]; /* see device_target() */
    uint64_t token;
    char name[CONTEXT_NAME_LIMIT + 1];
    bool isolated;       /* it has one client, ever */
    bool has_many_users; /* a group shares it */

    struct worker worker;
    struct quiesce quiesce;
    struct reaper reaper;
    struct address_space addresses;
    struct heap heap;
    struct host_heap host_heap;
    struct code_cache code_cache;
    struct runtime_output runtime_output;
    struct timeline timeline;
    struct scheduler scheduler;
    struct zeroer zeroer;
    struct batcher batcher;

    struct list accounts;
    struct list sessions; /* oldest first */
    struct share_table shares;
    struct list loans; /* of its buffers to other contexts */
    struct suspects suspects;
    uv_timer_t variables_timer;
    struct list published_modules; /* see variables.h */
    struct buffer_map buffer_map;
    uint64_t checked_launches;
    size_t buffers_size;     /* the bytes in all buffers */
    uint32_t guard_words;    /* how many buffers have been given one */
    uint64_t capture_serial; /* of the latest capture */
    bool has_copied_published;
};

/* Opens the device. */
bool context_init(struct context *context, const struct context_config *config,
                  const struct device_spec *spec, const struct start_params *params,
                  struct error *error);

/* Says whose it is. It may have served another run of the same user before. */
void context_assign(struct context *context, const struct assign_params *params);

/* Has the supervisor compile a source for a client. If this returns true, `call` gets a reply. */
bool context_compile(struct context *context, struct rpc_call *call, const wire_source *source,
                     uint64_t client, struct error *error);

/* What its sessions have in common. It comes before them, and the snapshot's owner is the context.
 */
void context_snapshot(struct snapshot *snapshot, struct context *context);
