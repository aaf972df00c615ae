/* Makes a module, or a kernel that its module does not have ready: the supervisor has the source
 * compiled, and the worker loads the code. */
#pragma once

#include "daemon/context/session/module.h"
#include "daemon/context/session/session.h"

struct module_build {
    /* `error` is NULL on success, and the id is then bound. This may free the build. */
    void (*done)(struct module_build *build, const struct error *error);
    struct session *session;
    struct handle *handle;
    struct module *module;
    char *instance;                  /* NULL for a new module */
    const struct function *function; /* the kernel's, once it is done */

    struct rpc_call compile;
    struct image *image;
    struct function loading; /* the worker's copy of a function */
    struct quiesce_work load;
    uint64_t queued_at; /* of that */
    struct work work;   /* what does not stall the device */
};

/* `build` is zeroed but for `done`, which may be called before these return. The caller keeps the
 * session alive until then. The first builds the module, or an instance of one of its templates.
 * The second loads a function that its image has left for later. */
void module_build_start(struct module_build *build, struct session *session, uint64_t id,
                        struct module *module, const char *instance);
void module_build_start_function(struct module_build *build, struct session *session, uint64_t id,
                                 struct module *module, const struct function *function);
