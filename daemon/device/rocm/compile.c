#include "daemon/device/rocm/rocm.h"

#include "daemon/device/elf.h"
#include "daemon/device/rtc.h"
#include "util/descriptor.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool rocm_check_temporary_directory(struct error *error) {
    const char *directory = text_is_set(getenv("TMPDIR")) ? getenv("TMPDIR") : "/tmp";
    SCOPED_TEXT path = text_format("%s/gpud-check-XXXXXX", directory);
    if (!path)
        return fail_no_memory(error);
    SCOPED_FD fd = mkostemp(path, O_CLOEXEC);
    int cause = fd < 0 || unlink(path) < 0 ? errno : posix_fallocate(fd, 0, MIB);
    return cause == 0 || fail(error, STATUS_DEVICE_ERROR,
                              "ROCm needs a temporary directory, but cannot write in %s (%s); set "
                              "the daemon's TMPDIR to a writable directory with free space",
                              directory, strerror(cause));
}

/* Up to gfx9 a wave has 64 threads. A processor's name ends with two characters for the minor
 * version and the stepping; a generic target's has a dash after the major version. */
unsigned rocm_wave_size(const char *arch) {
    const char *version = arch + strlen("gfx");
    size_t size = strcspn(version, ":-");
    return size > (version[size] == '-' ? 1 : 3) ? 32 : 64;
}

/* hipRTC's name expressions match demangled text before ROCm 5.7, and so miss `k<unsigned>`. An
 * entry is a pointer to its kernel or variable instead, and its relocation says where that points.
 */
static const char *entry_target(const struct elf_file *file, size_t entry) {
    char entry_name[64];
    snprintf(entry_name, sizeof entry_name, ENTRY_FORMAT, entry);
    GElf_Sym symbol;
    if (!elf_file_find_symbol(file, entry_name, &symbol))
        return NULL;

    struct elf_relocations walk = {0};
    do {
        if (!elf_file_next_relocation(file, &walk))
            return NULL;
    } while (walk.current.r_offset != symbol.st_value);
    if (GELF_R_SYM(walk.current.r_info) != 0)
        return elf_file_symbol(file, GELF_R_SYM(walk.current.r_info), &symbol);

    for (size_t i = 1; i < file->symbol_count; i++) {
        const char *name = elf_file_symbol(file, i, &symbol);
        if (symbol.st_value == (uint64_t)walk.current.r_addend && symbol.st_size > 0)
            return name;
    }
    return NULL;
}

static bool find_symbols(size_t count, struct compile_output *output, struct error *error) {
    SCOPED_ELF(file);
    if (!elf_file_open(&file, bytes_data(&output->code), bytes_size(&output->code), SHT_DYNSYM,
                       error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *name = entry_target(&file, i);
        output->symbols[i] = strdup(name ? name : "");
        if (!output->symbols[i])
            return fail_no_memory(error);
    }
    return true;
}

bool rocm_compile(const struct compile_input *job, struct compile_output *output,
                  struct error *error) {
    /* hipRTC has a library of its own from ROCm 5.3, and only that from 7.0. */
    static const char *const names[] = {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5",
                                        "libamdhip64.so.5", NULL};
    static const struct rtc_vendor hiprtc = {.library = {names, "ROCM_PATH", "/opt/rocm"}};

    SCOPED_TEXT arch = text_format("--offload-arch=%s", job->arch);
    if (!arch)
        return fail_no_memory(error);
    const char level[] = {'-', 'O', job->optimization, '\0'};
    /* A source's own declaration of printf is renamed, and clang allows `...` for that name only.
     */
    const char *options[] = {
        arch, level, "-nostdinc",
        /* Clang 22 warns of __device__ on a deduction guide. */
        "-Wno-deprecated-attributes", "-Xclang", "-fcuda-allow-variadic-functions",
        job->fast_math ? "-ffast-math" : NULL, job->debug ? "-g" : NULL, job->quiet ? "-w" : NULL};
    return rtc_compile(&hiprtc, job, options, COUNT_OF(options), output, error) &&
           (!job->source || find_symbols(job->entry_count, output, error));
}
