/* A HIP source takes one pass of clang for the host and one for each wave size. The host pass goes
 * first, and is given a named pipe as the file of device code to embed. Clang opens that file last,
 * and only if the source has kernels or device variables. So a file of plain host code costs one
 * pass, and a mistake that all passes would find is reported once. */
#include "client/cc/compile.h"

#include "client/cc/process.h"
#include "client/cc/undefined.h"
#include "util/clock.h"
#include "util/descriptor.h"
#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static uint64_t hash_text(uint64_t hash, const char *text) {
    do
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3); /* FNV-1a */
    while (*text++);
    return hash;
}

/* Clang makes the names of a file's static device symbols unique with this id, so all passes must
 * agree on it. Its own id would depend on each pass's options. */
static uint64_t unit_id(const struct job *job, const struct argument *source) {
    SCOPED_TEXT path = realpath(source->text, NULL);
    uint64_t hash = hash_text(UINT64_C(0xcbf29ce484222325), path ? path : source->text);
    for (size_t i = 0; i < job->line.words.count; i++)
        hash = hash_text(hash, job->line.words.items[i]);
    return hash;
}

static bool has_option(const struct command_line *line, const char *part) {
    for (size_t i = 0; i < line->words.count; i++)
        if (strstr(line->words.items[i], part))
            return true;
    return false;
}

static void add_user_options(const struct job *job, const struct argument *source,
                             enum argument_kind kind, struct strv *command) {
    bool is_c = source->language && strcmp(source->language, "c") == 0;
    for (size_t i = 0; i < job->line.count; i++) {
        const struct argument *option = &job->line.arguments[i];
        /* One command line may name both C and C++ files. */
        if (is_c && text_starts_with(option->text, "-std=") && strstr(option->text, "++"))
            continue;
        if (option->kind == kind) {
            strv_add(command, option->text);
            strv_add(command, option->value);
        }
    }
}

/* `wave` is NULL for the host pass. */
static void begin_command(const struct job *job, const struct argument *source,
                          const struct bitcode_wave *wave, struct strv *command) {
    const struct toolchain *toolchain = &job->toolchain;
    job_add_clang(job, command);
    if (wave)
        bitcode_add_clang_options(command, wave);
    else
        strv_add(command, "-O3"); /* hipcc's default */
    add_user_options(job, source, ARGUMENT_OPTION, command);
    if (!wave)
        add_user_options(job, source, ARGUMENT_HOST_OPTION, command);
    hip_headers_add_directory(&toolchain->hip, command);
    if (source->kind != ARGUMENT_HIP_SOURCE) {
        if (!has_option(&job->line, "__HIP_PLATFORM_"))
            strv_add(command, "-D__HIP_PLATFORM_AMD__");
        return;
    }
    hip_headers_add_options(&toolchain->hip, command);
    if (wave)
        strv_printf(command, "-isystem%s/include/device", toolchain->runtime);
    /* The driver does not pass its own -cuid on to a host pass that runs alone. */
    strv_add_all(command, (const char *[]){"-fuse-cuid=none", "-Xclang"}, 2);
    strv_printf(command, "-cuid=%016" PRIx64, unit_id(job, source));
    strv_add(command, "--no-offload-new-driver");
    strv_add(command, job->line.relocatable ? "-fgpu-rdc" : NULL);
}

static void add_files(const struct argument *source, const char *output, struct strv *command) {
    if (output)
        strv_add_all(command, (const char *[]){"-o", output}, 2);
    if (source->language)
        strv_add_all(command, (const char *[]){"-x", source->language}, 2);
    strv_add(command, source->text);
}

static bool wave_is_wanted(const struct job *job, size_t wave) {
    return !job->line.only_wave_size || job->line.only_wave_size == bitcode_waves[wave].size;
}

struct device_pass {
    pid_t pid; /* 0 if it was not started */
    const char *output, *log;
    bool failed;
};

/* Clang would name the dependency file and its rule after the temporary file that it writes. */
static void add_dependency_options(const struct job *job, const struct argument *source,
                                   const char *target, struct strv *command) {
    const char *dot = strrchr(basename(target), '.');
    strv_printf(command, "-MF%.*s.d", (int)(dot ? (size_t)(dot - target) : strlen(target)), target);
    if (!has_option(&job->line, "-MT") && !has_option(&job->line, "-MQ"))
        strv_printf(command, "-MQ%s", target);
    add_user_options(job, source, ARGUMENT_OUTPUT_OPTION, command);
}

static bool start_device_pass(struct job *job, const struct argument *source, size_t wave,
                              struct device_pass *pass, struct error *error) {
    if (!(pass->output = job_temporary(job, "device.bc", error)) ||
        !(pass->log = job_temporary(job, "device.log", error)))
        return false;
    SCOPED_STRV(command);
    begin_command(job, source, &bitcode_waves[wave], &command);
    strv_add(&command, "-c");
    /* Where there is a host pass, it has given the warnings. */
    strv_add(&command, job->line.device_only ? NULL : "-w");
    if (isatty(STDERR_FILENO) && !has_option(&job->line, "color"))
        strv_add(&command, "-fcolor-diagnostics");
    add_files(source, pass->output, &command);
    pid_t pid = job_start(job, &command, pass->log, error);
    pass->pid = MAX(pid, 0);
    return pid > 0;
}

static void print_log(const struct device_pass *pass) {
    SCOPED_BYTES(log);
    SCOPED_ERROR(ignored);
    if (bytes_read_file(&log, pass->log, GIB, &ignored))
        fd_write_all(STDERR_FILENO, bytes_data(&log), bytes_size(&log));
}

/* Fails only where a pass did something other than accept or reject the source. */
static bool run_device_passes(struct job *job, const struct argument *source,
                              struct device_pass *passes, struct error *error) {
    bool ok = true;
    for (size_t i = 0; i < BITCODE_WAVE_COUNT && ok; i++)
        if (wave_is_wanted(job, i))
            ok = start_device_pass(job, source, i, &passes[i], error);
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++) {
        SCOPED_ERROR(cause);
        passes[i].failed = passes[i].pid && !process_wait(passes[i].pid, "clang", &cause);
        if (ok && passes[i].failed && cause.status != STATUS_COMPILE_FAILED) {
            error_copy(error, &cause);
            ok = false;
        }
    }
    return ok;
}

bool compile_device_code(struct job *job, const struct argument *source, struct device_code *code,
                         struct error *error) {
    struct device_pass passes[BITCODE_WAVE_COUNT] = {0};
    if (!run_device_passes(job, source, passes, error))
        return false;
    const struct device_pass *good = NULL, *bad = NULL;
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++) {
        if (passes[i].failed)
            bad = &passes[i];
        else if (passes[i].pid)
            good = &passes[i];
    }
    print_log(bad ? bad : good);
    if (!good)
        return fail(error, STATUS_COMPILE_FAILED, "%s", "");
    /* hipcc builds a source that suits only the cards that it is asked for, so this does too. */
    if (bad) {
        unsigned size = bitcode_waves[bad - passes].size, other = bitcode_waves[good - passes].size;
        if (!job->line.wave_required[good - passes] || job->line.wave_required[bad - passes])
            return fail(error, STATUS_COMPILE_FAILED,
                        "%s compiles for waves of %u lanes but not of %u; add --wave-size=%u to "
                        "build it only for such devices",
                        source->text, other, size, other);
        fprintf(stderr,
                "gpud-cc: warning: the errors above are for waves of %u lanes, so the program "
                "runs only on devices with %u, such as those that --offload-arch names\n",
                size, other);
    }
    for (size_t i = 0; i < BITCODE_WAVE_COUNT; i++)
        if (passes[i].pid && !passes[i].failed &&
            !bytes_read_file(&code->modules[i], passes[i].output, GIB, error))
            return false;
    return true;
}

/* Returns the pipe's writing end once the host pass has opened the other, or -1 if it ends first.
 */
static int await_reader(const char *pipe, pid_t host) {
    while (!process_is_over(host)) {
        int fd = open(pipe, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0) {
            fcntl(fd, F_SETFL, 0);
            return fd;
        }
        nanosleep(&(struct timespec){.tv_nsec = 5 * MILLISECOND}, NULL);
    }
    return -1;
}

static bool supply_device_code(struct job *job, const struct argument *source, const char *pipe,
                               pid_t host, struct error *error) {
    SCOPED_FD fd = await_reader(pipe, host);
    if (fd < 0)
        return true;
    CLEANUP(device_code_clear) struct device_code code = {0};
    SCOPED_BYTES(payload);
    /* With -save-temps a later step reads it again, and then finds a plain file. */
    unlink(pipe);
    return compile_device_code(job, source, &code, error) &&
           (job->line.relocatable ? device_code_write_record(&code, &payload, error)
                                  : undefined_check(job, &code, error) &&
                                        device_code_write_bundle(&code, &payload, error)) &&
           file_write(pipe, bytes_data(&payload), bytes_size(&payload), error) &&
           (fd_write_all(fd, bytes_data(&payload), bytes_size(&payload)) ||
            fail_errno(error, "cannot pass the device code to clang"));
}

static bool run_with_device_code(struct job *job, const struct argument *source, const char *output,
                                 struct strv *command, struct error *error) {
    const char *pipe = job_temporary(job, "device-code", error);
    if (!pipe)
        return false;
    if (mkfifo(pipe, 0600) < 0)
        return fail_errno(error, "cannot create %s", pipe);
    if (job->line.relocatable) {
        strv_add(command, "-fno-lto"); /* the link could not find the record inside bitcode */
        strv_add(command, "-Xclang");
        strv_printf(command, "-fembed-offload-object=%s", pipe);
    } else {
        const char *options[] = {"-Xclang", "-fcuda-include-gpubinary", "-Xclang", pipe};
        strv_add_all(command, options, COUNT_OF(options));
    }
    pid_t host = job_start(job, command, NULL, error);
    if (host < 0)
        return false;
    if (supply_device_code(job, source, pipe, host, error))
        return process_wait(host, "clang", error);
    /* The host pass goes on without the device code, and make must not take that for a result. */
    SCOPED_ERROR(ignored);
    process_wait(host, "clang", &ignored);
    struct stat status;
    if (output && lstat(output, &status) == 0 && S_ISREG(status.st_mode))
        unlink(output);
    return false;
}

/* From ROCm 5.4 on, rocPRIM picks a kernel's block size twice: on the device by the processor that
 * it is compiled for, and on the host by `parse_gcn_arch(device_props.gcnArchName)`. If the two
 * differ, it computes wrong results. These macros give that one call the processor that the
 * device's wave size was compiled for, and leave the function's definition as it is. */
static void add_rocprim_macros(struct strv *command) {
    strv_add(command, "-Dparse_gcn_arch(x)=parse_gcn_arch(__GPUD_PICK(__GPUD_ARCH_##x, x, ))");
    strv_add(command, "-D__GPUD_PICK(...)=__GPUD_SECOND(__VA_ARGS__)");
    strv_add(command, "-D__GPUD_SECOND(first, second, ...)=second");
    strv_printf(command,
                "-D__GPUD_ARCH_device_props=, device_props.warpSize == %u ? \"%s\" : \"%s\",",
                bitcode_waves[0].size, bitcode_waves[0].processor, bitcode_waves[1].processor);
}

static const struct bitcode_wave *widest_wave(const struct job *job) {
    return &bitcode_waves[wave_is_wanted(job, 1) ? 1 : 0];
}

static void add_host_options(const struct job *job, struct strv *command) {
    strv_add_all(command, (const char *[]){"--cuda-host-only", "-nogpulib"}, 2);
    strv_printf(command, "--offload-arch=%s", widest_wave(job)->processor);
    add_rocprim_macros(command);
}

/* As a system header it stays out of -MMD's list, and after -Wp it does not displace a
 * precompiled header, which must be the first -include. */
static void add_version_note(const struct toolchain *toolchain, struct strv *command) {
    strv_add(command, "-Wp,-include,gpud_version_note.h");
    strv_printf(command, "-isystem%s/include", toolchain->runtime);
    strv_printf(command, "-D__GPUD_HIP_VERSION=\"%u\"",
                toolchain->hip.major * 10000000 + toolchain->hip.minor * 100000 +
                    toolchain->hip.patch);
}

bool compile_dependencies(struct job *job, const struct argument *source, const char *target,
                          struct error *error) {
    if (!has_option(&job->line, "-MD") && !has_option(&job->line, "-MMD"))
        return true;
    SCOPED_STRV(command);
    begin_command(job, source, NULL, &command);
    add_dependency_options(job, source, target, &command);
    add_host_options(job, &command);
    strv_add_all(&command, (const char *[]){"-E", "-w"}, 2);
    add_files(source, "/dev/null", &command);
    return job_run(job, &command, error);
}

bool compile_source(struct job *job, const struct argument *source, const char *output,
                    struct error *error) {
    const struct command_line *line = &job->line;
    SCOPED_STRV(command);
    begin_command(job, source, line->device_only ? widest_wave(job) : NULL, &command);
    if (line->stage == STAGE_LINK) {
        add_dependency_options(job, source, line->output ? line->output : "a.out", &command);
        strv_add(&command, "-c");
    } else {
        add_user_options(job, source, ARGUMENT_OUTPUT_OPTION, &command);
    }
    if (!line->device_only && line->stage <= STAGE_ASSEMBLY)
        add_version_note(&job->toolchain, &command);
    add_files(source, output, &command);
    if (source->kind != ARGUMENT_HIP_SOURCE || line->device_only)
        return job_run(job, &command, error);
    add_host_options(job, &command);
    if (line->host_only || line->stage > STAGE_ASSEMBLY)
        return job_run(job, &command, error);
    return run_with_device_code(job, source, output, &command, error);
}
