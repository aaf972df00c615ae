/* Code that is loaded into one device, and what has been looked up in it. A name costs a round trip
 * only the first time. */
#pragma once

#include "client/hip/core/device.h"
#include "client/hip/memory/device_buffer.h"
#include "util/list.h"

#include <pthread.h>

struct module {
    struct device *device;
    uint64_t generation; /* the device's, when `id` was made */
    gpud_module id;
    void *handle; /* NULL for a registered binary's */

    pthread_mutex_t lock;        /* for the rest, and for its functions' occupancies */
    void *functions, *variables; /* search trees, by name */
};

/* `name` is for messages. Code that does not suit the device is reported on stderr. */
hipError_t module_load(struct device *device, const void *image, const char *name,
                       struct module **module);
hipError_t module_load_file(struct device *device, const char *path, struct module **module);
/* Its queued launches still run. Takes NULL. */
void module_unload(struct module *module);

static inline bool module_is_current(const struct module *module) {
    return module->generation == module->device->generation;
}

/* hipErrorNotFound if it has none of that name. The address can be used in copies. */
hipError_t module_find_variable(struct module *module, const char *name, enum address_use use,
                                void **address, size_t *size);

/* In device code a managed variable is a pointer to managed memory. The first sets one such
 * pointer. The second gives each memory of its own, with its initial value. */
hipError_t module_bind_managed(struct module *module, const char *name, void *memory);
hipError_t module_create_managed(struct module *module);
