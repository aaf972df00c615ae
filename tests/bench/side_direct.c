/* The baseline: a program that owns the device. It shares only the function table and the compilers
 * with the daemon, and a timed step makes just the driver calls that it must. */
#include "tests/bench/side.h"

#include "daemon/common/library.h"
#include "tests/bench/direct_code.h"

#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static struct device_spec spec;
static struct direct_code *code; /* kept, as ROCm goes on reading it after it is loaded */
static hipModule_t module;
static hipFunction_t kernels[KERNEL_COUNT];
static hipStream_t stream;
static hipEvent_t marks[MARK_COUNT];
static hipError_t (*alloc_pinned)(void **address, size_t size, unsigned flags);
static hipError_t (*free_pinned)(void *address);

static void check(hipError_t result, const char *action) {
    if (result != hipSuccess)
        side_fail("cannot %s: %s (error %d)", action, hip.hipGetErrorString(result), result);
}

/* The daemon registers its own mappings, so the table lacks the vendor's pinned allocator. */
static void find_pinned_allocator(const struct backend *backend) {
    if (backend == &cpu_backend)
        return;
    bool is_cuda = backend == &cuda_backend;
    void *in_runtime;
    memcpy(&in_runtime, &hip.hipMalloc, sizeof in_runtime);
    Dl_info info;
    void *runtime = dladdr(in_runtime, &info) ? dlopen(info.dli_fname, RTLD_NOW) : NULL;
    if (!runtime ||
        !library_find(runtime, is_cuda ? "cuMemHostAlloc" : "hipHostMalloc", &alloc_pinned) ||
        !library_find(runtime, is_cuda ? "cuMemFreeHost" : "hipHostFree", &free_pinned))
        errx(1, "cannot find the allocator of pinned memory in the device's runtime");
}

static void load_kernels(void) {
    check(hip.hipModuleLoadData(&module, code->image), "load the kernels");
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        check(hip.hipModuleGetFunction(&kernels[i], module, code->symbols[i]), "find a kernel");
}

void side_open(const char *address, const char *folder, const struct tenant *tenant) {
    /* The vendors' defaults, which the backends would raise for the daemon's many streams. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "8", 0);
    setenv("GPU_MAX_HW_QUEUES", "4", 0);
    /* Some runtimes answer a kernel's fault with an abort. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    SCOPED_ERROR(error);
    if (!device_spec_parse(address, &spec, &error) || !device_open(&spec, &error))
        errx(1, "%s: %s", address, error_text(&error));
    find_pinned_allocator(spec.backend);
    code = direct_code_get(&spec, folder);
    load_kernels();

    int least, greatest;
    check(hip.hipDeviceGetStreamPriorityRange(&least, &greatest), "read the priorities");
    check(hip.hipStreamCreateWithPriority(&stream, hipStreamNonBlocking,
                                          tenant->high_priority ? greatest : 0),
          "create a stream");
    for (size_t i = 0; i < MARK_COUNT; i++)
        check(hip.hipEventCreateWithFlags(&marks[i], hipEventDefault), "create an event");
}

void side_reconnect(void) {
    /* A program that owns the device has no connection. */
}

void side_recompile(void) {
    check(hip.hipModuleUnload(module), "unload the kernels");
    free(code);
    code = direct_code_compile(&spec, bench_kernels_anew());
    load_kernels();
}

struct memory side_alloc(size_t size) {
    void *address;
    check(hip.hipMalloc(&address, size), "allocate device memory");
    return (struct memory){(uintptr_t)address, NULL};
}

struct memory side_alloc_pinned(size_t size) {
    void *address;
    /* All the CPU device's memory is the host's. */
    check(alloc_pinned ? alloc_pinned(&address, size, 0) : hip.hipMalloc(&address, size),
          "allocate pinned memory");
    return (struct memory){(uintptr_t)address, address};
}

void side_free(struct memory memory) {
    void *address = (void *)memory.handle;
    check(memory.mapping && free_pinned ? free_pinned(address) : hip.hipFree(address), "free");
}

void side_copy(struct memory to, struct memory from, size_t size) {
    check(
        hip.hipMemcpyAsync((void *)to.handle, (void *)from.handle, size, hipMemcpyDefault, stream),
        "copy");
}

void side_launch(enum kernel_id kernel, unsigned blocks, unsigned threads, uint64_t number,
                 struct memory memory) {
    void *arguments[] = {&number, &memory.handle};
    check(hip.hipModuleLaunchKernel(kernels[kernel], blocks, 1, 1, threads, 1, 1, 0, stream,
                                    arguments, NULL),
          "launch");
}

void side_mark(size_t mark) {
    check(hip.hipEventRecord(marks[mark], stream), "record an event");
}

void side_wait(void) {
    check(hip.hipStreamSynchronize(stream), "wait for the stream");
}

void side_wait_for_mark(size_t mark) {
    check(hip.hipEventSynchronize(marks[mark]), "wait for an event");
}
