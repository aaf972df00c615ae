/* The calls on modules. A library is a module under another kind of handle, and its kernels are
 * functions, as in ROCm. */
#include "client/hip/code/registry.h"
#include "client/hip/core/handle.h"
#include "client/hip/stream/stream.h"
#include "proto/hip/code.h"
#include "util/text.h"

#include <unistd.h>

/* Unloads the module if this fails. */
static hipError_t publish(struct module *module, enum handle_kind kind, void **handle) {
    hipError_t error = module_create_managed(module);
    if (error == hipSuccess && !(module->handle = handle_create(kind, module)))
        error = hipErrorOutOfMemory;
    if (error == hipSuccess)
        *handle = module->handle;
    else
        module_unload(module);
    return error;
}

static hipError_t load_data(enum handle_kind kind, void **handle, const void *image) {
    struct device *device = NULL;
    struct module *module = NULL;
    if (!handle || !image)
        return hipErrorInvalidValue;
    TRY(device_current(&device));
    TRY(module_load(device, image, "a module in memory", &module));
    return publish(module, kind, handle);
}

static hipError_t load_file(enum handle_kind kind, void **handle, const char *path) {
    struct device *device = NULL;
    struct module *module = NULL;
    if (!handle || !text_is_set(path))
        return hipErrorInvalidValue;
    if (access(path, R_OK) != 0)
        return hipErrorFileNotFound;
    TRY(device_current(&device));
    TRY(module_load_file(device, path, &module));
    return publish(module, kind, handle);
}

static hipError_t unload(enum handle_kind kind, const void *handle) {
    if (!handle)
        return hipErrorInvalidHandle;
    struct module *module = handle_take(kind, handle);
    module_unload(module);
    return module ? hipSuccess : hipErrorNotFound;
}

static hipError_t get(enum handle_kind kind, const void *handle, struct module **module) {
    if (!handle)
        return hipErrorInvalidHandle;
    *module = handle_find(kind, handle);
    return *module && module_is_current(*module) ? (*module)->device->lost : hipErrorNotFound;
}

static hipError_t get_function(enum handle_kind kind, const void *handle, const char *name,
                               void **result) {
    struct module *module = NULL;
    struct function *function = NULL;
    if (!result || !text_is_set(name))
        return hipErrorInvalidValue;
    TRY(get(kind, handle, &module));
    TRY(function_find(module, name, &function));
    *result = function->handle;
    return hipSuccess;
}

static hipError_t get_global(void **address, size_t *size, hipModule_t handle, const char *name) {
    struct module *module = NULL;
    void *unwanted_address;
    size_t unwanted_size;
    if ((!address && !size) || !text_is_set(name))
        return hipErrorInvalidValue;
    TRY(get(HANDLE_MODULE, handle, &module));
    return module_find_variable(module, name, address ? ADDRESS_FOR_KERNELS : ADDRESS_FOR_COPIES,
                                address ? address : &unwanted_address,
                                size ? size : &unwanted_size);
}

static hipError_t list_symbols(enum handle_kind kind, const void *handle,
                               const gpud_symbol_list_info **list) {
    struct module *module = NULL;
    TRY(get(kind, handle, &module));
    return device_check(module->device,
                        gpud_module_symbols(module->device->connection, module->id, list));
}

static hipError_t count_functions(enum handle_kind kind, const void *handle, unsigned *count) {
    const gpud_symbol_list_info *list = NULL;
    if (!count)
        return hipErrorInvalidValue;
    TRY(list_symbols(kind, handle, &list));
    *count = (unsigned)list->count;
    gpud_info_free(list);
    return hipSuccess;
}

static hipError_t enumerate(hipKernel_t *kernels, unsigned count, hipLibrary_t library) {
    const gpud_symbol_list_info *list = NULL;
    if (!kernels || !library)
        return hipErrorInvalidValue;
    hipError_t error = list_symbols(HANDLE_LIBRARY, library, &list);
    for (size_t i = 0; error == hipSuccess && i < MIN(count, list->count); i++)
        error = get_function(HANDLE_LIBRARY, library, list->symbols[i], (void **)&kernels[i]);
    gpud_info_free(list);
    return error;
}

hipError_t hipModuleLoad(hipModule_t *module, const char *path) {
    return hip_return(load_file(HANDLE_MODULE, (void **)module, path));
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    return hip_return(load_data(HANDLE_MODULE, (void **)module, image));
}

hipError_t hipModuleLoadDataEx(hipModule_t *module, const void *image, unsigned option_count,
                               const int *options, void **values) {
    (void)option_count, (void)options, (void)values;
    return hip_return(load_data(HANDLE_MODULE, (void **)module, image));
}

hipError_t hipModuleLoadFatBinary(hipModule_t *module, const void *image) {
    return hip_return(load_data(HANDLE_MODULE, (void **)module, image));
}

hipError_t hipModuleUnload(hipModule_t module) {
    return hip_return(unload(HANDLE_MODULE, module));
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    return hip_return(get_function(HANDLE_MODULE, module, name, (void **)function));
}

hipError_t hipModuleGetFunctionCount(unsigned *count, hipModule_t module) {
    return hip_return(count_functions(HANDLE_MODULE, module, count));
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *size, hipModule_t module,
                              const char *name) {
    return hip_return(get_global(address, size, module, name));
}

hipError_t hipGetFuncBySymbol(hipFunction_t *handle, const void *stub) {
    struct function *function = NULL;
    hipError_t error = handle ? registry_find_current(stub, &function) : hipErrorInvalidValue;
    if (error == hipSuccess)
        *handle = function->handle;
    return hip_return(error);
}

const char *hipKernelNameRef(hipFunction_t handle) {
    const struct function *function = function_get(handle);
    return function ? function->name : NULL;
}

const char *hipKernelNameRefByPtr(const void *stub, hipStream_t handle) {
    struct stream *stream = NULL;
    struct function *function = NULL;
    return stream_peek(handle, &stream) == hipSuccess &&
                   registry_find_function(stream->device, stub, &function) == hipSuccess
               ? function->name
               : NULL;
}

hipError_t hipLibraryLoadData(hipLibrary_t *library, const void *image, const int *jit_options,
                              void **jit_values, unsigned jit_count, const int *options,
                              void **values, unsigned count) {
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    return hip_return(load_data(HANDLE_LIBRARY, (void **)library, image));
}

hipError_t hipLibraryLoadFromFile(hipLibrary_t *library, const char *path, const int *jit_options,
                                  void **jit_values, unsigned jit_count, const int *options,
                                  void **values, unsigned count) {
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    return hip_return(load_file(HANDLE_LIBRARY, (void **)library, path));
}

hipError_t hipLibraryUnload(hipLibrary_t library) {
    return hip_return(library ? unload(HANDLE_LIBRARY, library) : hipErrorInvalidValue);
}

hipError_t hipLibraryGetKernel(hipKernel_t *kernel, hipLibrary_t library, const char *name) {
    return hip_return(library ? get_function(HANDLE_LIBRARY, library, name, (void **)kernel)
                              : hipErrorInvalidValue);
}

hipError_t hipLibraryGetKernelCount(unsigned *count, hipLibrary_t library) {
    return hip_return(library ? count_functions(HANDLE_LIBRARY, library, count)
                              : hipErrorInvalidValue);
}

hipError_t hipLibraryEnumerateKernels(hipKernel_t *kernels, unsigned count, hipLibrary_t library) {
    return hip_return(enumerate(kernels, count, library));
}

hipError_t hipKernelGetLibrary(hipLibrary_t *library, hipKernel_t kernel) {
    if (!library || !kernel)
        return hip_return(hipErrorInvalidValue);
    const struct function *function = function_get(kernel);
    if (!function || !handle_find(HANDLE_LIBRARY, function->module->handle))
        return hip_return(hipErrorInvalidHandle);
    *library = function->module->handle;
    return hip_return(hipSuccess);
}

hipError_t hipKernelGetName(const char **name, hipKernel_t kernel) {
    if (!name || !kernel)
        return hip_return(hipErrorInvalidValue);
    const struct function *function = function_get(kernel);
    if (function)
        *name = function->name;
    return hip_return(function ? hipSuccess : hipErrorInvalidHandle);
}
