#include "tests/bench/direct_code.h"

#include "daemon/common/file.h"
#include "daemon/compiler/embedded.h"
#include "daemon/compiler/unit.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FIRST_KERNEL_ENTRY (UNIT_OUTPUT_ENTRY + 1)

static bool compile_in(const char *folder, const struct backend *backend, const char *arch,
                       const char *text, struct compile_output *output, struct error *error) {
    SCOPED_WORDS(options);
    words_add(&options, "-std=c++17");
    words_printf(&options, "-I%s", folder);
    words_printf(&options, "-I%s/system", folder);
    backend->target_macros(arch, &options);
    SCOPED_BYTES(source);
    bytes_printf(&source, "#include <gpud/prelude.h>\n%s\n", text);
    struct kernel kernels[KERNEL_COUNT] = {
        [KERNEL_JOB] = {.address = "&job"}, [KERNEL_HOG] = {.address = "&hog"}};
    size_t entry_count = unit_add_entries(&source, &(struct catalog){kernels, KERNEL_COUNT});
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

struct direct_code *direct_code_compile(const struct device_spec *spec, const char *kernels) {
    char arch[ARCH_SIZE], folder[] = "/tmp/gpud-bench-XXXXXX";
    if (spec->backend->get_arch(arch, spec->index) != hipSuccess)
        errx(1, "cannot read the device's architecture");
    if (!mkdtemp(folder))
        err(1, "cannot create %s", folder);

    char *symbols[FIRST_KERNEL_ENTRY + KERNEL_COUNT] = {0};
    struct compile_output output = {.symbols = symbols};
    SCOPED_ERROR(error);
    bool compiled = compile_in(folder, spec->backend, arch, kernels, &output, &error);
    folder_remove(folder);
    if (!compiled)
        errx(1, "%s\n%s", error_text(&error), bytes_text(&output.log));

    struct direct_code *code = calloc(1, sizeof *code + bytes_size(&output.code));
    if (!code)
        errx(1, "out of memory");
    code->size = bytes_size(&output.code);
    memcpy(code->image, bytes_data(&output.code), code->size);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        snprintf(code->symbols[i], sizeof code->symbols[i], "%s", symbols[FIRST_KERNEL_ENTRY + i]);
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        free(symbols[i]);
    bytes_clear(&output.code);
    bytes_clear(&output.log);
    return code;
}

struct direct_code *direct_code_get(const struct device_spec *spec, const char *folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/direct.code", folder);
    FILE *file = fopen(path, "re");
    if (!file) {
        struct direct_code *code = direct_code_compile(spec, bench_kernels);
        SCOPED_ERROR(error);
        if (!file_write(path, code, sizeof *code + code->size, &error))
            errx(1, "%s", error_text(&error));
        return code;
    }
    struct stat status;
    struct direct_code *code = fstat(fileno(file), &status) ? NULL : malloc((size_t)status.st_size);
    if (!code || fread(code, (size_t)status.st_size, 1, file) != 1)
        err(1, "cannot read %s", path);
    fclose(file);
    return code;
}
