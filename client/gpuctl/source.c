#include "source.h"

#include "common/failure.h"
#include "common/memory.h"
#include "common/output.h"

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

bool source_compile(gpud_connection *connection, const char *path, const char *kernel,
                    gpud_module *module, const gpud_module_info **info) {
    gpud_compile_options options = {.struct_size = sizeof options,
                                    .options = compiler_options.items,
                                    .option_count = compiler_options.count,
                                    .kernels = &kernel,
                                    .kernel_count = kernel ? 1 : 0};
    if (!succeeds(gpud_compile_file(connection, path, &options, module)) ||
        !succeeds(gpud_module_describe(connection, *module, info)))
        return false;
    output_note("%s", (*info)->log);
    return true;
}
