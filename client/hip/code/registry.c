#include "client/hip/code/registry.h"

#include "client/hip/memory/memory.h"
#include "proto/hip/code.h"
#include "util/bytes.h"

#include <dlfcn.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define WRAPPER_MAGIC 0x48495046 /* "HIPF" */

struct wrapper {
    uint32_t magic, version;
    const void *image;
};

enum symbol_kind {
    SYMBOL_KERNEL,
    SYMBOL_VARIABLE,
    SYMBOL_MANAGED
};

struct symbol {
    void *host;
    const char *name;
    size_t size; /* of a managed variable */
    enum symbol_kind kind;
};

struct binary {
    struct list in_registry;
    const struct wrapper *wrapper;
    /* Under the registry's lock. */
    struct bytes symbols;
    uintptr_t lowest, highest; /* of their host addresses */
    struct list uses;

    pthread_mutex_t load_lock;
    struct placement {
        struct module *module;
        hipError_t refusal; /* the code does not suit the device */
    } * placements;         /* one for each device, once it is used */
};

/* A symbol that has been looked up. */
struct use {
    struct symbol symbol; /* first, for compare_hosts() */
    struct binary *binary;
    struct list in_binary;
    _Atomic hipFunction_t last_function;
};

static struct {
    pthread_mutex_t lock; /* never held across a call to the daemon */
    struct list binaries;
    void *uses; /* a search tree, by host address */
} registry = {PTHREAD_MUTEX_INITIALIZER, LIST_INITIALIZER(registry.binaries)};

static void lock_registry(void) {
    pthread_mutex_lock(&registry.lock);
}

static void unlock_registry(void) {
    pthread_mutex_unlock(&registry.lock);
}

/* A thread that the child does not have may have been loading. */
static void unlock_in_child(void) {
    list_for_each(binary, &registry.binaries, struct binary, in_registry)
        pthread_mutex_init(&binary->load_lock, NULL);
    unlock_registry();
}

static void watch_forks(void) {
    pthread_atfork(lock_registry, unlock_registry, unlock_in_child);
}

static struct symbol *symbols_of(const struct binary *binary, size_t *count) {
    *count = bytes_size(&binary->symbols) / sizeof(struct symbol);
    return (struct symbol *)(void *)bytes_data(&binary->symbols);
}

void **__hipRegisterFatBinary(const void *wrapper) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    struct binary *binary = malloc(sizeof *binary);
    if (!binary)
        return NULL;
    *binary = (struct binary){
        .wrapper = wrapper, .lowest = UINTPTR_MAX, .load_lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&binary->uses);
    lock_registry();
    list_append(&registry.binaries, &binary->in_registry);
    unlock_registry();
    return (void **)binary;
}

/* Without memory the symbol stays unknown, which is an error when it is used. */
static void add_symbol(void *handle, struct symbol symbol) {
    struct binary *binary = handle;
    if (!binary)
        return;
    lock_registry();
    bytes_append(&binary->symbols, &symbol, sizeof symbol);
    binary->lowest = MIN(binary->lowest, (uintptr_t)symbol.host);
    binary->highest = MAX(binary->highest, (uintptr_t)symbol.host);
    unlock_registry();
}

void __hipRegisterFunction(void **binary, const void *stub, const char *host_name, const char *name,
                           unsigned thread_limit, void *thread, void *block, dim3 *block_size,
                           dim3 *grid_size, const int *wave_size) {
    (void)host_name, (void)thread_limit, (void)thread, (void)block;
    (void)block_size, (void)grid_size, (void)wave_size;
    add_symbol(binary, (struct symbol){(void *)stub, name, .kind = SYMBOL_KERNEL});
}

void __hipRegisterVar(void **binary, void *shadow, const char *host_name, const char *name,
                      int is_extern, size_t size, int is_constant, int is_global) {
    (void)host_name, (void)is_extern, (void)is_constant, (void)is_global;
    add_symbol(binary, (struct symbol){shadow, name, size, SYMBOL_VARIABLE});
}

/* Host code follows `*pointer` with no call in between, so the memory is needed now. It is aligned
 * to a page. */
void __hipRegisterManagedVar(void *binary, void **pointer, void *initial, const char *name,
                             size_t size, unsigned alignment) {
    void *memory = NULL;
    (void)alignment;
    if (memory_alloc_managed(size, &memory) != hipSuccess) {
        /* The host can go on. A launch from this binary will fail. */
        *pointer = initial;
        add_symbol(binary, (struct symbol){NULL, name, size, SYMBOL_MANAGED});
        return;
    }
    *pointer = memcpy(memory, initial, size);
    add_symbol(binary, (struct symbol){memory, name, size, SYMBOL_MANAGED});
}

/* The calls that bind a texture or a surface are refused, so these are only variables. */
void __hipRegisterSurface(void **binary, void *shadow, const char *host_name, const char *name,
                          int type, int is_extern) {
    (void)host_name, (void)type, (void)is_extern;
    add_symbol(binary, (struct symbol){shadow, name, .kind = SYMBOL_VARIABLE});
}

void __hipRegisterTexture(void **binary, void *shadow, const char *host_name, const char *name,
                          int type, int is_normalized, int is_extern) {
    (void)host_name, (void)type, (void)is_normalized, (void)is_extern;
    add_symbol(binary, (struct symbol){shadow, name, .kind = SYMBOL_VARIABLE});
}

static int compare_hosts(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const struct symbol *)a)->host;
    uintptr_t right = (uintptr_t)((const struct symbol *)b)->host;
    return (left > right) - (left < right);
}

/* As in ROCm, the device finishes first, so the last kernels of a program run and print. */
static void unload_binary(struct binary *binary) {
    int device_total = 0;
    if (binary->placements)
        device_count(&device_total);
    for (int i = 0; i < device_total; i++) {
        struct module *module = binary->placements[i].module;
        if (module && module_is_current(module) && !module->device->lost)
            stream_synchronize_device(module->device);
        module_unload(module);
    }
    free(binary->placements);
}

void __hipUnregisterFatBinary(void **handle) {
    struct binary *binary = (struct binary *)handle;
    if (!binary)
        return;
    lock_registry();
    list_remove(&binary->in_registry);
    list_for_each(use, &binary->uses, struct use, in_binary) {
        tdelete(use, &registry.uses, compare_hosts);
        free(use);
    }
    unlock_registry();
    unload_binary(binary);
    size_t count;
    const struct symbol *symbols = symbols_of(binary, &count);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].kind == SYMBOL_MANAGED && symbols[i].host)
            memory_release(symbols[i].host);
    bytes_clear(&binary->symbols);
    free(binary);
}

static struct use *add_use(struct binary *binary, const struct symbol *symbol) {
    struct use *use = malloc(sizeof *use);
    if (!use)
        return NULL;
    *use = (struct use){*symbol, binary};
    if (!tsearch(use, &registry.uses, compare_hosts)) {
        free(use);
        return NULL;
    }
    list_append(&binary->uses, &use->in_binary);
    return use;
}

/* Several binaries can register one template's stub. The first counts, as in ROCm. */
static struct use *search_binaries(const void *host) {
    list_for_each(binary, &registry.binaries, struct binary, in_registry) {
        if ((uintptr_t)host < binary->lowest || (uintptr_t)host > binary->highest)
            continue;
        size_t count;
        const struct symbol *symbols = symbols_of(binary, &count);
        for (size_t i = 0; i < count; i++)
            if (symbols[i].host == host)
                return add_use(binary, &symbols[i]);
    }
    return NULL;
}

static struct use *find_use(const void *host) {
    if (!host)
        return NULL;
    lock_registry();
    struct use **found = tfind(&(struct symbol){(void *)host}, &registry.uses, compare_hosts);
    struct use *use = found ? *found : search_binaries(host);
    unlock_registry();
    return use;
}

static const char *file_of(const struct binary *binary) {
    Dl_info place;
    return dladdr(binary->wrapper, &place) && place.dli_fname && *place.dli_fname
               ? place.dli_fname
               : program_invocation_name;
}

/* Its constructor has ended by now, so its symbols no longer change. */
static hipError_t bind_managed(const struct binary *binary, struct module *module) {
    size_t count;
    const struct symbol *symbols = symbols_of(binary, &count);
    for (size_t i = 0; i < count; i++) {
        if (symbols[i].kind != SYMBOL_MANAGED)
            continue;
        if (!symbols[i].host) {
            hip_say("%s: the managed variable %s got no memory when the program started",
                    file_of(binary), symbols[i].name);
            return hipErrorOutOfMemory;
        }
        TRY(module_bind_managed(module, symbols[i].name, symbols[i].host));
    }
    return hipSuccess;
}

static hipError_t load(const struct binary *binary, struct device *device, struct module **loaded) {
    const struct wrapper *wrapper = binary->wrapper;
    if (!wrapper || wrapper->magic != WRAPPER_MAGIC || wrapper->version != 1) {
        hip_say(
            "%s keeps its device code in a form that gpud does not know; build it with gpud-cc, "
            "or with the hipcc of ROCm 5 to 7.2",
            file_of(binary));
        return hipErrorInvalidImage;
    }
    struct module *module = NULL;
    TRY(module_load(device, wrapper->image, file_of(binary), &module));
    hipError_t error = bind_managed(binary, module);
    if (error == hipSuccess)
        *loaded = module;
    else
        module_unload(module);
    return error;
}

static hipError_t place(struct binary *binary, struct device *device, struct module **module) {
    int device_total = 0;
    TRY(device_count(&device_total));
    if (!binary->placements &&
        !(binary->placements = calloc((size_t)device_total, sizeof *binary->placements)))
        return hipErrorOutOfMemory;
    struct placement *placement = &binary->placements[device->index];
    if (placement->module && !module_is_current(placement->module)) {
        module_unload(placement->module);
        placement->module = NULL;
    }
    TRY(placement->refusal);
    hipError_t error = placement->module ? hipSuccess : load(binary, device, &placement->module);
    if (error == hipErrorNoBinaryForGpu || error == hipErrorInvalidImage)
        placement->refusal = error;
    *module = placement->module;
    return error;
}

static hipError_t module_of(struct binary *binary, struct device *device, struct module **module) {
    pthread_mutex_lock(&binary->load_lock);
    hipError_t error = place(binary, device, module);
    pthread_mutex_unlock(&binary->load_lock);
    return error;
}

hipError_t registry_find_function(struct device *device, const void *func,
                                  struct function **function) {
    if ((*function = function_get(func)))
        return hipSuccess;
    struct use *use = find_use(func);
    if (!use || use->symbol.kind != SYMBOL_KERNEL)
        return hipErrorInvalidDeviceFunction;
    if ((*function = function_get(use->last_function)) && (*function)->module->device == device)
        return hipSuccess;

    struct module *module = NULL;
    TRY(module_of(use->binary, device, &module));
    hipError_t error = function_find(module, use->symbol.name, function);
    if (error == hipErrorNotFound) {
        hip_say("%s has no device code for the kernel %s; do not hide it from the device pass",
                file_of(use->binary), use->symbol.name);
        return hipErrorInvalidDeviceFunction;
    }
    if (error == hipSuccess)
        use->last_function = (*function)->handle;
    return error;
}

hipError_t registry_find_current(const void *func, struct function **function) {
    struct device *device = NULL;
    TRY(device_current(&device));
    return registry_find_function(device, func, function);
}

hipError_t registry_find_variable(struct device *device, const void *symbol,
                                  enum address_use address_use, void **address, size_t *size) {
    struct use *use = find_use(symbol);
    if (!use || use->symbol.kind == SYMBOL_KERNEL)
        return hipErrorInvalidSymbol;
    if (use->symbol.kind == SYMBOL_MANAGED) {
        *address = use->symbol.host;
        *size = use->symbol.size;
        return hipSuccess;
    }
    struct module *module = NULL;
    TRY(module_of(use->binary, device, &module));
    hipError_t error = module_find_variable(module, use->symbol.name, address_use, address, size);
    return error == hipErrorNotFound ? hipErrorInvalidSymbol : error;
}
