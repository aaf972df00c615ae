/* A program that is loaded into the device, and its kernels. */
#pragma once

#include "daemon/context/base/cost.h"
#include "daemon/context/base/object.h"
#include "daemon/context/code/loaded_code.h"
#include "daemon/context/code/printf_buffer.h"
#include "daemon/context/code/variable.h"
#include "daemon/context/memory/heap.h"
#include "daemon/ipc/internal.h"
#include "proto/scalar.h"

/* What a launch needs to know of a parameter, without comparing strings. */
struct param_class {
    enum scalar scalar; /* SCALAR_NONE unless it is a number */
    bool takes_pointer;
};

enum printing {
    PRINTS_NOTHING,
    PRINTS_TO_RING,
    PRINTS_TO_RUNTIME, /* another compiler's code */
};

struct function {
    struct object *module;
    enum printing printing;
    const wire_entry *entry;
    const struct image *image;
    hipFunction_t handle; /* NULL for a template, with a problem, and while it is left for later */
    const char *label;
    wire_kernel info;
    const struct param_class *classes;
    size_t arguments_size;
    struct cost_model *cost;
};

struct image {
    struct list in_module;
    msgpack_zone *zone;
    wire_program program;
    struct loaded_code *code;
    struct function *functions; /* one for each entry */
    struct variable *variables;
    enum printing printing;
    bool by_symbol; /* its entries are as symbol_table.h leaves them */
    struct charge charge;
};

/* Copies and checks the program. */
struct image *image_new(struct code_cache *cache, struct object *module,
                        const wire_program *program, bool by_symbol, struct error *error);
bool image_charge(struct image *image, struct account *account, size_t source_size,
                  struct error *error);
/* This stalls the device, unless its code is loaded already. `output` may be NULL. */
bool image_load(struct image *image, const wire_device *device, const struct heap *heap,
                struct printf_buffer *output, struct error *error);
/* For an image that is loaded by symbol. A large one leaves its functions for later: such a
 * function comes without a handle, and needs `function_load`. */
struct function *image_find_symbol(struct image *image, const char *symbol, struct error *error);
/* On the worker's thread. This stalls the device if `hip.loads_functions_lazily`. */
bool function_load(struct function *function, const struct image *image, const wire_device *device,
                   struct error *error);
/* Takes NULL. */
void image_release(struct image *image);

struct param_class param_class_of(const wire_param *param);
/* How many such blocks are resident on one compute unit at once. */
bool function_occupancy(const struct function *function, uint64_t block_threads,
                        uint64_t shared_bytes, uint64_t *blocks, struct error *error);

/* What an image is restored into. */
struct image_site {
    struct code_cache *cache;
    struct object *module;
    const wire_device *device;
    const struct heap *heap;
    struct printf_buffer *output;
    struct list *accounts;
    bool has_copies; /* while saving: its variables' copies may be read */
};

/* If the device does not load it again, that sets `error`, and the image must not be launched. */
void image_snapshot(struct snapshot *snapshot, const struct image_site *site,
                    struct image **pointer, struct error *error);
