/* The baseline: a program that owns the device. It shares only the function table and the compilers
 * with the daemon, and a timed step makes just the driver calls that it must. */
#include "tests/bench/side.h"

#include "daemon/common/file.h"
#include "daemon/common/library.h"
#include "daemon/compiler/embedded.h"
#include "daemon/compiler/unit.h"
#include "daemon/device/device.h"

#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

static hipStream_t stream;
static hipFunction_t job;
static hipError_t (*alloc_pinned)(void **address, size_t size, unsigned flags);

static void check(hipError_t result, const char *action) {
    if (result != hipSuccess)
        errx(1, "cannot %s: %s (error %d)", action, hip.hipGetErrorString(result), result);
}

/* The daemon registers its own mappings, so the table lacks the vendor's pinned allocator. */
static void find_pinned_allocator(const struct backend *backend) {
    if (backend == &cpu_backend)
        return;
    const char *name = backend == &cuda_backend ? "cuMemHostAlloc" : "hipHostMalloc";
    void *in_runtime;
    memcpy(&in_runtime, &hip.hipMalloc, sizeof in_runtime);
    Dl_info info;
    void *runtime = dladdr(in_runtime, &info) ? dlopen(info.dli_fname, RTLD_NOW) : NULL;
    if (!runtime || !library_find(runtime, name, &alloc_pinned))
        errx(1, "cannot find %s in the device's runtime", name);
}

static bool compile_in(const char *folder, const struct backend *backend, const char *arch,
                       struct compile_output *output, struct error *error) {
    SCOPED_WORDS(options);
    words_add(&options, "-std=c++17");
    words_printf(&options, "-I%s", folder);
    words_printf(&options, "-I%s/system", folder);
    backend->target_macros(arch, &options);
    SCOPED_BYTES(source);
    bytes_printf(&source, "#include <gpud/prelude.h>\n%s\n", bench_kernels);
    struct kernel kernel = {.address = "&job"};
    size_t entry_count = unit_add_entries(&source, &(struct catalog){&kernel, 1});
    if (source.failed || options.failed)
        return fail_no_memory(error);
    struct compile_job compile = {
        .arch = arch,
        .source = bytes_text(&source),
        .options = words_items(&options),
        .option_count = options.count,
        .optimization = '3',
        .entry_count = entry_count,
        .scratch = folder,
    };
    return embedded_write_all(folder, error) && backend->compile(&compile, output, error);
}

static void load_kernels(const struct device_spec *spec) {
    char arch[ARCH_SIZE], folder[] = "/tmp/gpud-bench-XXXXXX";
    check(spec->backend->get_arch(arch, spec->index), "read the device's architecture");
    if (!mkdtemp(folder))
        err(1, "cannot create %s", folder);

    /* Static, as ROCm goes on reading the code after it is loaded. */
    static char *symbol;
    static struct compile_output output = {.symbols = &symbol};
    SCOPED_ERROR(error);
    bool compiled = compile_in(folder, spec->backend, arch, &output, &error);
    folder_remove(folder);
    if (!compiled)
        errx(1, "%s\n%s", error_text(&error), bytes_text(&output.log));

    static hipModule_t module;
    check(hip.hipModuleLoadData(&module, bytes_data(&output.code)), "load the kernels");
    check(hip.hipModuleGetFunction(&job, module, symbol), "find the kernel");
}

void side_open(int count, char **arguments) {
    if (count != 1)
        errx(2, "this is a part of gpud-bench, which passes it a device's id");
    /* The vendors' defaults, which the backends would raise for the daemon's many streams. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "8", 0);
    setenv("GPU_MAX_HW_QUEUES", "4", 0);

    struct device_spec spec;
    SCOPED_ERROR(error);
    if (!device_spec_parse(arguments[0], &spec, &error) || !device_open(&spec, &error))
        errx(1, "%s: %s", arguments[0], error_text(&error));
    find_pinned_allocator(spec.backend);
    load_kernels(&spec);
    check(hip.hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, 0), "create a stream");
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

void side_copy(struct memory to, struct memory from, size_t size) {
    check(
        hip.hipMemcpyAsync((void *)to.handle, (void *)from.handle, size, hipMemcpyDefault, stream),
        "copy");
}

void side_launch_job(uint64_t ticks, struct memory runs) {
    void *arguments[] = {&ticks, &runs.handle};
    check(hip.hipModuleLaunchKernel(job, 1, 1, 1, JOB_THREADS, 1, 1, 0, stream, arguments, NULL),
          "launch");
}

void side_wait(void) {
    check(hip.hipStreamSynchronize(stream), "wait for the stream");
}
