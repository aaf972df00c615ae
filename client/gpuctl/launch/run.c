#include "launch/run.h"

#include "common/arena.h"
#include "common/connection.h"
#include "common/escape.h"
#include "common/failure.h"
#include "common/json_output.h"
#include "common/output.h"
#include "launch/expect.h"
#include "launch/explain.h"
#include "launch/geometry.h"
#include "launch/results.h"
#include "launch/source.h"

#include <string.h>
#include <unistd.h>

/* What a run that the user did not ask for may cost. */
enum {
    SECOND_RUN_MILLISECONDS = 1000,
    SECOND_RUN_NUMBERS = 1 << 26,
    DIAGNOSIS_MICROSECONDS = 10 * 1000 * 1000
};

bool request_parse(struct request *request, const struct string_list *operands) {
    size_t next = 0;
    request->source = source_path(operands->items[next++]);
    if (next < operands->count && word_is_kernel_name(operands->items[next]) &&
        !variants_define_macro(operands->items[next]))
        request->kernel_name = operands->items[next++];
    while (next < operands->count) {
        struct argument argument;
        if (!argument_parse(operands->items[next++], &argument))
            return false;
        argument_list_add(&request->arguments, argument);
    }
    return true;
}

void run_release(struct run *run) {
    gpud_info_free(run->kernel_info);
    gpud_info_free(run->module_info);
    gpud_info_free(run->device);
    gpud_disconnect(run->data.side_connection);
    gpud_disconnect(run->connection);
    *run = (struct run){0};
}

/* A kernel called null or inf has passed for a value until now. */
static void reclaim_kernel_name(struct request *request, struct argument_list *arguments,
                                const gpud_module_info *info) {
    for (size_t i = 0; !request->kernel_name && arguments->count && i < info->kernel_count; i++)
        if (strcmp(info->kernels[i]->name, arguments->items->word) == 0) {
            request->kernel_name = arguments->items++->word;
            arguments->count--;
        }
}

static bool find_kernel(struct run *run, const struct request *request) {
    gpud_status status =
        gpud_kernel_find(run->connection, run->data.module, request->kernel_name, &run->kernel);
    bool lacks_name = !request->kernel_name && run->module_info->kernel_count &&
                      (status == GPUD_NOT_FOUND || status == GPUD_INVALID_ARGUMENT);
    if (!succeeds(status) && lacks_name)
        failure_append("\nThe name goes after the file, in quotes if it has <> or (): gpuctl "
                       "launch %s KERNEL ...",
                       request->source);
    return status == GPUD_OK;
}

/* Takes a run that has only its connection. */
static bool load_kernel(struct run *run, struct request request, const struct variant *variant) {
    if (!succeeds(gpud_device_describe(run->connection, &run->device)) ||
        !source_load(run->connection, request.source, request.kernel_name, &variant->flags,
                     &run->data.module, &run->module_info))
        return false;
    run->data.connection = run->connection;
    run->data.device = run->device->id;
    run->data.given = variant->given;
    reclaim_kernel_name(&request, &run->data.given.arguments, run->module_info);
    return find_kernel(run, &request) &&
           succeeds(gpud_kernel_describe(run->connection, run->kernel, &run->kernel_info));
}

static struct string_list list_input_paths(const struct run *run, const char *source) {
    struct string_list paths = {0};
    string_list_add(&paths, source);
    for (size_t i = 0; i < run->module_info->header_count; i++)
        string_list_add(&paths, run->module_info->headers[i]);
    for (struct bound_arg *arg = NULL; (arg = data_next_arg(&run->data, arg));)
        if (arg->values->file.path)
            string_list_add(&paths, arg->values->file.path);
    return paths;
}

/* A second run has to start from the same data, and must not show in a buffer that others see. */
static bool can_run_again(const struct run *run) {
    uint64_t numbers = 0;
    for (struct bound_arg *arg = NULL; (arg = data_next_arg(&run->data, arg));)
        numbers += arg->reader ? arg->reader->array.count : 0;
    return numbers <= SECOND_RUN_NUMBERS && !given_names_shared_buffer(&run->data.given);
}

static bool take_snapshot(struct run *run) {
    if (run->request->is_repeated)
        return snapshot_take(&run->snapshot, &run->data);
    if (guards_need_both_patterns(&run->guards) && can_run_again(run)) {
        run->wants_second_run = snapshot_take(&run->snapshot, &run->data);
        failure_forget();
    }
    return true;
}

/* The daemon's checks need to know where a buffer really ends, so they get no guards of ours. */
static bool load_data(struct run *run) {
    struct data *data = &run->data;
    if (!data_open(data, run->module_info, run->kernel_info->signature))
        return false;
    struct string_list input_paths = list_input_paths(run, run->request->source);
    if (!expect_plan(data, &input_paths) || !results_plan(data, &input_paths) ||
        !(connection_is_checked() || guards_create(&run->guards, data)) || !data_upload(data))
        return false;
    if (run->guards.lack_room)
        output_note_once("the buffers leave no room for guards, so a write outside them may go "
                         "unseen");
    return take_snapshot(run);
}

static const gpud_arg *pack_arguments(const struct binding *binding) {
    const gpud_signature *signature = binding->signature;
    gpud_arg *args = arena_calloc(signature->param_count, sizeof *args);
    for (size_t i = 0; i < signature->param_count; i++)
        args[i] = gpud_arg_bytes(binding->param_bytes[i], signature->params[i]->size);
    /* Only inside a struct does a buffer have to travel as a bare address. */
    for (const struct bound_arg *arg = binding->args; arg < binding->args + binding->arg_count;
         arg++)
        if (arg->is_buffer && arg->param == signature->params[arg->position])
            args[arg->position] = gpud_arg_buffer(arg->buffer, arg->guard_before);
    return args;
}

static bool load(struct run *run, const struct request *request, const struct variant *variant) {
    run_release(run);
    *run = (struct run){request, variant};
    if (!source_check(request->source) || !connection_open(&run->connection) ||
        !load_kernel(run, *request, variant))
        return false;
    if (!load_data(run))
        return fail_within("%s: ", run->kernel_info->signature->name);
    run->args = pack_arguments(&run->data.parameters);
    return succeeds(gpud_event_create(run->connection, NULL, &run->start)) &&
           succeeds(gpud_event_create(run->connection, NULL, &run->stop));
}

/* A kernel may have changed a shared buffer. */
static bool inputs_remain(const struct run *run) {
    return source_is_file(run->request->source) && !given_names_shared_buffer(&run->variant->given);
}

bool run_load(struct run *run, const struct request *request, const struct variant *variant) {
    if (load(run, request, variant))
        return true;
    /* A context that is lost this early was ended by another's kernel. */
    if (failure_get()->status != GPUD_CONTEXT_LOST || !source_is_file(request->source))
        return false;
    output_note("another kernel has faulted in this context; starting again");
    failure_forget();
    return load(run, request, variant);
}

static bool queue_undo(struct run *run) {
    if (!run->has_run)
        return true;
    run->has_run = false;
    SCOPED_INFO(gpud_output_info, dropped);
    return succeeds(gpud_output_take(run->connection, &dropped)) &&
           snapshot_restore(&run->snapshot);
}

bool run_undo(struct run *run) {
    return queue_undo(run) && succeeds(gpud_stream_wait(run->connection, GPUD_DEFAULT_STREAM));
}

static bool launch(const struct run *run, const gpud_launch_options *options) {
    if (succeeds(gpud_launch(run->connection, run->kernel, options, run->args,
                             run->kernel_info->signature->param_count)) &&
        succeeds(gpud_stream_wait(run->connection, GPUD_DEFAULT_STREAM)))
        return true;
    explain_buffers(&run->data);
    return false;
}

/* A fault does not say which buffer the kernel was after. So the kernel runs again under the
 * daemon's checks, in a context where another fault harms nobody. NULL if they find nothing. */
static const char *find_wild_access(const struct run *run, const gpud_launch_options *dims) {
    gpud_connect_options options = {.struct_size = sizeof options,
                                    .device = run->device->id,
                                    .flags = GPUD_CONNECT_CHECK | GPUD_CONNECT_ISOLATE,
                                    .kernel_timeout_microseconds = DIAGNOSIS_MICROSECONDS};
    CLEANUP(run_release) struct run again = {0};
    if (connection_open_with(options, &again.connection) &&
        load_kernel(&again, *run->request, run->variant) &&
        data_open(&again.data, again.module_info, again.kernel_info->signature) &&
        data_upload(&again.data)) {
        again.args = pack_arguments(&again.data.parameters);
        launch(&again, dims);
    }
    return failure_get()->status == GPUD_OVERRUN ? failure_get()->message : NULL;
}

static bool explain_failure(const struct run *run, const gpud_launch_options *dims) {
    if (failure_is_wild_access() && !connection_is_checked() &&
        !source_is_code(run->request->source)) {
        const char *fault = failure_get()->message;
        failure_forget();
        const char *finding = inputs_remain(run) ? find_wild_access(run, dims)
                                                 : "--check can tell which access that was";
        failure_replace(GPUD_CONTEXT_LOST,
                        finding ? arena_printf("%s\n%s", fault, finding) : fault);
    }
    gpud_launch_options full = *dims;
    if (!full.block.x)
        full.block = geometry_default_block(dims, run->kernel_info, run->device);
    explain_rounding(&full);
    return false;
}

static bool run_with(struct run *run, const gpud_launch_options *dims, uint64_t flags,
                     double *milliseconds) {
    if (!queue_undo(run))
        return false;
    run->has_run = true;
    gpud_launch_options options = *dims;
    options.start = run->start;
    options.stop = run->stop;
    options.flags = flags;
    return (launch(run, &options) || explain_failure(run, dims)) &&
           succeeds(gpud_event_elapsed(run->connection, run->start, run->stop, milliseconds));
}

bool run_unchecked(struct run *run, const gpud_launch_options *dims, double *milliseconds) {
    return run_with(run, dims, 0, milliseconds);
}

bool run_check(const struct run *run, const gpud_launch_options *dims) {
    return guards_check(&run->guards, run->kernel_info->signature->name) ||
           explain_failure(run, dims);
}

/* A shared buffer's guards are the daemon's. One from before that flag cannot look at them. */
bool run_checked(struct run *run, const gpud_launch_options *dims, double *milliseconds) {
    bool has_shared = given_names_shared_buffer(&run->data.given);
    bool ran = run_with(run, dims, has_shared ? GPUD_LAUNCH_CHECK_GUARDS : 0, milliseconds);
    if (!ran && has_shared && failure_get()->status == GPUD_UNSUPPORTED) {
        failure_forget();
        run->has_run = false;
        ran = run_unchecked(run, dims, milliseconds);
    }
    return ran && run_check(run, dims);
}

bool run_once(struct run *run, const gpud_launch_options *dims, double *milliseconds) {
    if (!run_checked(run, dims, milliseconds))
        return false;
    double again;
    return !run->wants_second_run || *milliseconds > SECOND_RUN_MILLISECONDS ||
           (guards_invert(&run->guards) && run_checked(run, dims, &again));
}

/* A NUL, as from printf("%c", 0), must not hide what follows it. */
static const char *spell_out_nuls(const gpud_output_info *output) {
    char *text = arena_calloc(output->size + 1, strlen("\\x00")), *end = text;
    for (uint64_t i = 0; i < output->size; i++) {
        if (output->text[i])
            *end++ = output->text[i];
        else
            end = stpcpy(end, "\\x00");
    }
    return text;
}

bool run_print_output(gpud_connection *connection, FILE *stream) {
    SCOPED_INFO(gpud_output_info, output);
    if (!succeeds(gpud_output_take(connection, &output)))
        return false;
    if (json_output_enabled)
        json_output_add("output", json_from_text(spell_out_nuls(output)));
    else if (isatty(fileno(stream)))
        fputs(escape_lines(spell_out_nuls(output)), stream);
    else
        fwrite(output->text, 1, output->size, stream);
    return output_flush();
}
