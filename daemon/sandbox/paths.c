#include "daemon/sandbox/paths.h"

#include "util/bytes.h"
#include "util/program.h"
#include "util/strv.h"
#include "util/text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

/* What GCC, clang and binutils are linked with. The system's own are open to them anyway; these
 * count where a site keeps them in a directory that may hold anything else. */
#define HOST_TOOLCHAIN_LIBRARIES                                                                   \
    "libstdc++.so* libgcc_s.so* libgmp.so* libmpfr.so* libmpc.so* libisl.so* libz.so* "            \
    "libzstd.so* liblzma.so* libbfd*.so* libopcodes*.so* libctf*.so* libsframe.so* "               \
    "libjansson.so* libiconv.so* libintl.so* libLLVM*.so* libclang*.so* liblld*.so* libc++.so* "   \
    "libc++abi.so* libunwind.so* libffi.so* libedit.so* libtinfo*.so* libxml2.so* libicu*.so* "    \
    "libz3.so*"

/* Only these parts of a compiler's prefix, since that may be someone's home. */
#define HOST_TOOLCHAIN_PARTS "{bin,{lib,lib64,libexec}/{gcc,clang},*-linux-gnu,include/c++}"

struct path_rule {
    enum grant grant;
    const char *pattern; /* for glob(3), with braces */
};

static const struct path_rule common_rules[] = {
    {GRANT_READ, "/etc/{ld.so.cache,localtime}"},
    {GRANT_MODIFY, "/dev/null"},
#ifdef SANITIZED
    /* For stack traces, and to find the threads. */
    {GRANT_READ, "/proc/self{,/exe}"},
    {GRANT_RUN, "{,/usr}/{bin,lib,lib64}"},
#endif
};

static const struct path_rule device_rules[] = {
    {GRANT_RUN, "{,/usr,/usr/local}/{bin,lib,lib32,lib64,libexec,include}"},
    {GRANT_RUN, "/opt/{rocm,rocm-*,amdgpu,cuda}"},
    {GRANT_RUN, "/usr/local/{cuda,cuda-*,nvidia}"},
    {GRANT_RUN, "/{nix,gnu}/store"},
    {GRANT_MODIFY, "/dev/{kfd,dri,nvidia*,dxg,zero,random,urandom}"},
    /* cuInit fails unless it can name its threads. */
    {GRANT_MODIFY, "/proc/self/task"},
    {GRANT_READ, "/proc/self{,/exe}"},
    {GRANT_READ, "/proc/{driver,sys,bus/pci,devices,modules,misc,filesystems,stat,version}"},
    {GRANT_READ, "/proc/{cpuinfo,meminfo}"},
    {GRANT_READ, "/sys"},
    {GRANT_READ, "/dev/char"},
    {GRANT_READ, "/etc/{ld.so.conf,ld.so.conf.d,ld.so.preload,nvidia,os-release}"},
    {GRANT_READ, "/usr/share/{nvidia,libdrm,hwdata,misc}"},
    {GRANT_READ, "/usr{,/local}/share/miopen"},
    {GRANT_LIST, "/dev"},
};

static const struct path_rule compiler_rules[] = {
    /* A distribution's hipRTC may take its device libraries from clang's own directory. */
    {GRANT_READ, "/usr/lib{,64}/{,llvm-*/lib/,llvm*/*/lib/,rocm/llvm/lib/}clang"},
};

static const struct path_rule host_toolchain_rules[] = {
    {GRANT_RUN, "{,/usr}/{bin,lib64,lib/*-linux-gnu*,lib/llvm-*,lib/gcc,libexec/gcc}"},
    {GRANT_READ, "/usr/lib/locale"},
    {GRANT_RUN, "/{nix,gnu}/store"},
};

static const struct path_rule system_header_rules[] = {
    {GRANT_READ, "/usr{,/local}/include"},
    /* From Debian 13 on, Linux's headers are links to these. */
    {GRANT_READ, "/usr/lib/linux/uapi"},
};

static void list_matches(const char *pattern, struct strv *paths) {
    glob_t found = {0};
    if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            strv_add(paths, found.gl_pathv[i]);
    globfree(&found);
}

/* Those of LD_LIBRARY_PATH, and those that the loader's configuration names, one to a line. */
static void list_loader_directories(struct strv *directories) {
    SCOPED_STRV(paths);
    strv_split(directories, getenv("LD_LIBRARY_PATH"), ":;");
    list_matches("/etc/ld.so.conf{,.d/*.conf}", &paths);
    for (size_t i = 0; i < paths.count; i++) {
        SCOPED_BYTES(text);
        SCOPED_ERROR(unreadable);
        bytes_read_file(&text, paths.items[i], MIB, &unreadable);
        for (const char *line = bytes_text(&text); *(line += strspn(line, " \t\r\n"));
             line += strcspn(line, "\n"))
            if (*line == '/')
                strv_printf(directories, "%.*s", (int)strcspn(line, " \t\r\n#"), line);
    }
}

static void allow_all(struct landlock *files, const struct strv *paths, enum grant grant) {
    for (size_t i = 0; i < paths->count; i++)
        landlock_allow(files, paths->items[i], grant);
}

static void allow_matches(struct landlock *files, const char *pattern, enum grant grant) {
    SCOPED_STRV(paths);
    list_matches(pattern, &paths);
    allow_all(files, &paths, grant);
}

static void allow_rules(struct landlock *files, const struct path_rule *rules, size_t count) {
    for (size_t i = 0; i < count; i++)
        allow_matches(files, rules[i].pattern, rules[i].grant);
}

static void allow_variable(struct landlock *files, const char *name, const char *separators,
                           enum grant grant) {
    SCOPED_STRV(paths);
    strv_split(&paths, getenv(name), separators);
    allow_all(files, &paths, grant);
}

static void allow_common(struct landlock *files, const char *directory) {
    allow_rules(files, common_rules, COUNT_OF(common_rules));
    allow_variable(files, "GPUD_SANDBOX_ALLOW", ":", GRANT_OWN);
    if (directory)
        landlock_allow(files, directory, GRANT_OWN);
}

void paths_allow_device(struct landlock *files, const char *directory) {
    allow_common(files, directory);
    allow_rules(files, device_rules, COUNT_OF(device_rules));
    allow_variable(files, "ROCM_PATH", "", GRANT_RUN);
    allow_variable(files, "CUDA_PATH", "", GRANT_RUN);
    allow_variable(files, "CUDNN_PATH", "", GRANT_RUN);
    allow_variable(files, "LD_PRELOAD", ": ", GRANT_RUN);
    allow_variable(files, "MIOPEN_SYSTEM_DB_PATH", "", GRANT_READ);
    SCOPED_STRV(directories);
    list_loader_directories(&directories);
    allow_all(files, &directories, GRANT_RUN);
    /* MIOpen looks for its databases of tuned kernels from the directory that it was loaded from.
     */
    for (size_t i = 0; i < directories.count; i++) {
        SCOPED_TEXT path = text_format("%s/../share/miopen", directories.items[i]);
        if (path)
            landlock_allow(files, path, GRANT_READ);
    }
}

struct libraries {
    struct landlock *files;
    struct strv patterns;
};

static bool is_wanted(const struct libraries *libraries, const char *name) {
    for (size_t i = 0; i < libraries->patterns.count; i++)
        if (fnmatch(libraries->patterns.items[i], name, 0) == 0)
            return true;
    return false;
}

static void allow_libraries_in(const struct libraries *libraries, const char *path) {
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *item; (item = readdir(directory));) {
        SCOPED_TEXT file =
            is_wanted(libraries, item->d_name) ? text_format("%s/%s", path, item->d_name) : NULL;
        if (file)
            landlock_allow(libraries->files, file, GRANT_RUN);
    }
    closedir(directory);
}

/* NVRTC loads its builtins only when it compiles. They lie beside it. */
static int allow_siblings(struct dl_phdr_info *loaded, size_t size, void *data) {
    const struct libraries *libraries = data;
    (void)size;
#ifdef SANITIZED
    landlock_allow(libraries->files, loaded->dlpi_name, GRANT_READ);
#endif
    const char *slash = strrchr(loaded->dlpi_name, '/');
    if (!slash || !is_wanted(libraries, slash + 1))
        return 0;
    SCOPED_TEXT directory =
        text_format("%.*s", (int)(slash - loaded->dlpi_name), loaded->dlpi_name);
    if (directory)
        allow_libraries_in(libraries, directory);
    return 0;
}

/* The compiler, and if it lies in PREFIX/bin, what came with it. */
static void allow_compiler(struct landlock *files, const char *command,
                           struct strv *library_directories) {
    SCOPED_TEXT found = command ? program_find(command) : NULL;
    char real[PATH_MAX];
    if (!found || !realpath(found, real))
        return;
    landlock_allow(files, real, GRANT_RUN);
    const char *directory = dirname(real);
    if (!text_ends_with(directory, "/bin"))
        return;
    SCOPED_TEXT parts = text_format("%s/../" HOST_TOOLCHAIN_PARTS, directory);
    if (parts)
        allow_matches(files, parts, GRANT_RUN);
    strv_printf(library_directories, "%s/../lib", directory);
    strv_printf(library_directories, "%s/../lib64", directory);
}

static void allow_host_toolchain(struct libraries *libraries, const char *clang) {
    const char *linker = getenv("GPUD_CXX");
    SCOPED_STRV(directories);
    allow_rules(libraries->files, host_toolchain_rules, COUNT_OF(host_toolchain_rules));
    allow_compiler(libraries->files, text_is_set(linker) ? linker : "c++", &directories);
    allow_compiler(libraries->files, clang, &directories);
    list_loader_directories(&directories);
    strv_split(&libraries->patterns, HOST_TOOLCHAIN_LIBRARIES, " ");
    /* The system's own directory is open already, and takes milliseconds to search. */
    for (size_t i = 0; i < directories.count; i++)
        if (fnmatch("?(/usr)/lib/*-linux-gnu*", directories.items[i],
                    FNM_EXTMATCH | FNM_PATHNAME) != 0)
            allow_libraries_in(libraries, directories.items[i]);
}

static void allow_headers(struct landlock *files, const char *rocm) {
    SCOPED_TEXT rocms = rocm ? text_format("%s/include", rocm) : NULL;
    allow_rules(files, system_header_rules, COUNT_OF(system_header_rules));
    if (rocms)
        landlock_allow(files, rocms, GRANT_READ);
}

void paths_allow_compiler(struct landlock *files, const struct compiler_files *needed) {
    struct libraries libraries = {files};
    allow_common(files, needed->directory);
    allow_rules(files, compiler_rules, COUNT_OF(compiler_rules));
    strv_split(&libraries.patterns, needed->libraries, " ");
    dl_iterate_phdr(allow_siblings, &libraries);
    if (needed->runs_programs)
        allow_host_toolchain(&libraries, needed->clang);
    if (needed->program)
        landlock_allow(files, needed->program, GRANT_RUN);
    if (needed->clang)
        allow_headers(files, needed->rocm);
    strv_clear(&libraries.patterns);
}
