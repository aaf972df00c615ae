#include "source.h"

#include "common/failure.h"
#include "common/memory.h"
#include "common/output.h"
#include "connection.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct words compiler_options;

static bool pass_to_compiler(const struct option *option, const char *value) {
    words_add(option->target, text_format("%s%s", option->name, value));
    return true;
}

const struct option source_options[] = {
    {"-D", "NAME[=VALUE]", "define a macro", pass_to_compiler, &compiler_options},
    {"-I", "FOLDER", "look for headers here too", pass_to_compiler, &compiler_options},
    {0}};

bool source_check(const char *path) {
    return access(path, R_OK) == 0 || fail_errno("cannot read %s", path);
}

bool source_is_code(const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char start[1 << 16]; /* PTX may open with long comments */
    size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    return gpud_is_code(start, size);
}

static gpud_compile_options options_for(const char *const *kernels, size_t count) {
    return (gpud_compile_options){.struct_size = sizeof(gpud_compile_options),
                                  .options = compiler_options.items,
                                  .option_count = compiler_options.count,
                                  .kernels = kernels,
                                  .kernel_count = count};
}

static bool create_module(gpud_connection *connection, const char *path, const char *kernel,
                          gpud_module *module) {
    if (!source_is_code(path)) {
        gpud_compile_options options = options_for(&kernel, kernel ? 1 : 0);
        return succeeds(gpud_compile_file(connection, path, &options, module));
    }
    if (compiler_options.count)
        return fail("%s is compiled already, so %s cannot change it; give that to 'gpuctl compile'",
                    path, compiler_options.items[0]);
    return succeeds(gpud_module_load_file(connection, path, module));
}

bool source_load(gpud_connection *connection, const char *path, const char *kernel,
                 gpud_module *module, const gpud_module_info **info) {
    if (!create_module(connection, path, kernel, module) ||
        !succeeds(gpud_module_describe(connection, *module, info)))
        return false;
    output_note("%s", (*info)->log);
    return true;
}

struct build {
    const char *path, *arch;
    gpud_compile_options options;
    const gpud_code_info **code;
};

static gpud_status request_build(const gpud_connect_options *daemon, void *context) {
    const struct build *build = context;
    return gpud_build_file(daemon, build->path, build->arch, &build->options, build->code);
}

bool source_build(const char *path, const char *arch, const struct words *kernels,
                  const gpud_code_info **code) {
    struct build build = {path, arch, options_for(kernels->items, kernels->count), code};
    if (!connection_ask(request_build, &build))
        return false;
    output_note("%s", (*code)->log);
    return true;
}
