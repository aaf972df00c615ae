/* Each step checks all it can before the next, dearer one: the words, then the source, then the
 * arguments against the signature, then the data. The kernel runs only when all of them hold. */
#include "commands/command.h"
#include "common/failure.h"
#include "common/output.h"
#include "common/report.h"
#include "connection.h"
#include "launch/kernel_output.h"
#include "launch/results.h"
#include "launch/run.h"
#include "launch/slot_data.h"
#include "launch/transfer.h"
#include "source.h"

#include <string.h>
#include <sys/stat.h>

static gpud_launch_options shape = {.struct_size = sizeof shape};
static uint64_t seed;

static const struct option launch_options[] = {
    {"--grid", "X[,Y,Z]", "the size in blocks", option_take_dim3, &shape.grid},
    {"--threads", "X[,Y,Z]", "or the size in threads, rounded up to whole blocks", option_take_dim3,
     &shape.threads},
    {"--block", "X[,Y,Z]", "the threads in a block; up to 256 by default", option_take_dim3,
     &shape.block},
    {"--shared", "BYTES", "dynamic shared memory", option_take_count, &shape.shared_bytes},
    {"--seed", "N", "picks the numbers of rand:; 0 by default", option_take_count, &seed},
    {0}};

struct launch {
    const char *source;
    const char *kernel_name; /* NULL for the source's only kernel */
    struct argument *arguments;
    size_t argument_count;

    gpud_connection *connection;
    const gpud_module_info *module_info;
    gpud_kernel kernel;
    const gpud_kernel_info *kernel_info;
    struct binding binding;
};

static void launch_release(struct launch *launch) {
    gpud_info_free(launch->kernel_info);
    gpud_info_free(launch->module_info);
    gpud_disconnect(launch->connection);
    *launch = (struct launch){0};
}

static bool parse_operands(struct launch *launch, const struct words *operands) {
    size_t next = 0;
    launch->source = operands->items[next++];
    if (next < operands->count && word_is_kernel_name(operands->items[next]))
        launch->kernel_name = operands->items[next++];
    launch->arguments = allocate(operands->count, sizeof *launch->arguments);
    while (next < operands->count)
        if (!argument_parse(operands->items[next++], &launch->arguments[launch->argument_count++]))
            return false;

    if (shape.grid.x && shape.threads.x)
        return fail_usage("--grid and --threads both give the size; keep one of them");
    return shape.grid.x || shape.threads.x ||
           fail_usage("the size is missing; add --threads X[,Y,Z], or --grid X[,Y,Z] in blocks");
}

/* A kernel called null or inf has passed for a value until now. */
static void reclaim_kernel_name(struct launch *launch) {
    const gpud_module_info *info = launch->module_info;
    for (size_t i = 0; !launch->kernel_name && launch->argument_count && i < info->kernel_count;
         i++)
        if (strcmp(info->kernels[i]->name, launch->arguments->word) == 0) {
            launch->kernel_name = launch->arguments++->word;
            launch->argument_count--;
        }
}

static bool load_kernel(struct launch *launch) {
    gpud_module module;
    if (!source_check(launch->source) || !connection_open(&launch->connection) ||
        !source_load(launch->connection, launch->source, launch->kernel_name, &module,
                     &launch->module_info))
        return false;
    reclaim_kernel_name(launch);
    return succeeds(gpud_kernel_find(launch->connection, module, launch->kernel_name,
                                     &launch->kernel)) &&
           succeeds(gpud_kernel_describe(launch->connection, launch->kernel, &launch->kernel_info));
}

static struct words list_input_paths(const struct launch *launch) {
    struct words paths = {0};
    words_add(&paths, launch->source);
    for (size_t i = 0; i < launch->module_info->header_count; i++)
        words_add(&paths, launch->module_info->headers[i]);
    for (size_t i = 0; i < launch->binding.slot_count; i++)
        if (launch->binding.slots[i].values->path)
            words_add(&paths, launch->binding.slots[i].values->path);
    return paths;
}

static bool prepare_data(struct launch *launch) {
    struct binding *binding = &launch->binding;
    if (!binding_create(binding, launch->kernel_info->signature, launch->arguments,
                        launch->argument_count))
        return false;
    for (size_t i = 0; i < binding->slot_count; i++)
        if (!slot_open(&binding->slots[i], launch->connection, (struct random_source){seed, i}))
            return false;
    struct words input_paths = list_input_paths(launch);
    if (!results_plan(binding, &input_paths))
        return false;
    for (size_t i = 0; i < binding->slot_count; i++)
        if (!transfer_upload(launch->connection, &binding->slots[i]))
            return slot_blame(&binding->slots[i]);
    return true;
}

static bool prepare(struct launch *launch, const struct words *operands) {
    if (!parse_operands(launch, operands) || !load_kernel(launch))
        return false;
    if (!prepare_data(launch))
        return fail_within("%s: ", launch->kernel_info->signature->name);
    return run_prepare(launch->connection, &shape);
}

static bool is_plain_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* A pipe can be read only once, and shared buffers have gone with their context. */
static bool inputs_remain(const struct launch *launch) {
    bool data_was_read = launch->binding.slot_count > 0;
    for (size_t i = 0; i < launch->argument_count; i++)
        for (size_t j = 0; j < launch->arguments[i].value_count; j++) {
            const struct value *value = &launch->arguments[i].values[j];
            if (value->kind == VALUE_SHARED ||
                (data_was_read && value->path && !is_plain_file(value->path)))
                return false;
        }
    return is_plain_file(launch->source);
}

/* A context that is lost this early was ended by another's kernel: one left by Ctrl-C, say. */
static bool prepare_again(struct launch *launch, const struct words *operands) {
    if (failure_get()->status != GPUD_CONTEXT_LOST || !inputs_remain(launch))
        return false;
    output_note("another kernel ended the context; starting again in a new one");
    failure_forget();
    launch_release(launch);
    return prepare(launch, operands);
}

static bool announce(const struct launch *launch, double milliseconds) {
    SCOPED_INFO(gpud_device_info, device);
    if (!succeeds(gpud_device_describe(launch->connection, &device)))
        return false;
    const char *name = launch->kernel_info->signature->name;
    output_note("%s ran in %.3f ms on %s (%s)", name, milliseconds, device->id, device->name);
    if (report_wanted) {
        report_add("kernel", report_text(name));
        report_add("device", report_text(device->id));
        report_add("milliseconds", json_real(milliseconds));
        report_add("log", report_text(launch->module_info->log));
    }
    return true;
}

static bool run(const struct words *operands) {
    CLEANUP(launch_release) struct launch launch = {0};
    if (!prepare(&launch, operands) && !prepare_again(&launch, operands))
        return false;
    double milliseconds;
    bool ran = run_kernel(launch.connection, launch.kernel, &shape, &launch.binding, &milliseconds);
    return kernel_output_relay(launch.connection, results_use_stdout() ? stderr : stdout) && ran &&
           announce(&launch, milliseconds) && results_deliver(launch.connection);
}

const struct command command_launch = {
    .name = "launch",
    .operands = "FILE [KERNEL] [ARGUMENT]...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Run a kernel from a source file or code object",
    .details =
        "KERNEL may be left out when the file has one. An ARGUMENT is [NAME=][TYPE:]VALUE, by\n"
        "name or in order; the signature decides its type, and whether it is a buffer.\n"
        "  2.5  1,2,3  null    a number, a list, a null pointer\n"
        "  @x.npy  @x.bin      a NumPy file, or raw numbers\n"
        "  zeros:N  range:N    N elements; N may be a shape, such as 64x64\n"
        "  rand:N              reals in [0, 1) or integers in [0, 100), the same in each run\n"
        "  shared:NAME         a published buffer, in place; see 'gpuctl buffer --help'\n"
        "  p=1,2.5  p.w=3      a struct's or vector's fields, in order or by name\n"
        "  f32:@x.npy          converts, or gives a type where there is none: bool, i8, u8,\n"
        "                      i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64\n"
        "A parameter of which a code object tells only the size needs TYPE:. One number is then\n"
        "a scalar, and anything else a buffer.\n"
        "\nExample:\n"
        "  gpuctl launch saxpy.hip --threads 8 n=8 a=2.5 x=range:8 y=zeros:8 --print y\n",
    .options = (const struct option *const[]){launch_options, result_options,
                                              connection_run_options, source_options, NULL},
    .run = run,
};
