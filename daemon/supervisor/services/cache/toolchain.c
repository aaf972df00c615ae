#include "daemon/supervisor/services/cache/toolchain.h"

#include "daemon/device/backend.h"
#include "proto/clang.h"
#include "util/program.h"
#include "util/text.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <sys/stat.h>

#define FRONT_END_LIBRARIES "libclang*.so* libLLVM*.so*"
/* Clang takes the standard library of the newest GCC. */
#define FRONT_END_PROGRAMS "clang++ clang++-[0-9]* g++-[0-9]*"
#define LOADER_CACHE "/etc/ld.so.cache"

void toolchains_init(struct toolchains *toolchains) {
    *toolchains = (struct toolchains){{
#define COMPILER(backend, ...) {&backend, __VA_ARGS__, PTHREAD_MUTEX_INITIALIZER},
#include "daemon/device/compilers.def"
#undef COMPILER
        [TOOLCHAIN_UNKNOWN] = {NULL, "", "", "", "", "", PTHREAD_MUTEX_INITIALIZER}}};
}

struct scan {
    struct hash identity, stamps;
    struct strv *watched;
    struct strv libraries; /* patterns */
    struct strv found;     /* real paths */
    bool failed;
};

static void add_stamp(struct hash *stamps, const char *path) {
    struct stat status;
    if (stat(path, &status) < 0)
        status = (struct stat){0};
    const int64_t stamp[] = {(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
                             status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    hash_add(stamps, stamp, sizeof stamp);
}

static void watch(struct scan *scan, const char *path) {
    strv_add(scan->watched, path);
    add_stamp(&scan->stamps, path);
}

/* Returns whether the search has not met it yet, under any name. */
static bool is_new(struct scan *scan, const char *real) {
    for (size_t i = 0; i < scan->found.count; i++)
        if (strcmp(scan->found.items[i], real) == 0)
            return false;
    strv_add(&scan->found, real);
    return true;
}

/* Neither inode nor time of change counts, so machines with the same packages agree. */
static void add_file(struct scan *scan, const char *path) {
    char real[PATH_MAX];
    struct stat status;
    bool exists = realpath(path, real) != NULL;
    /* A further name of one file is a link, whose change shows in its directory. */
    if (!exists || is_new(scan, real))
        watch(scan, path);
    if (!exists || stat(real, &status) < 0)
        return;
    const int64_t version[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    hash_add_text(&scan->identity, basename(path));
    hash_add_text(&scan->identity, real);
    hash_add(&scan->identity, version, sizeof version);
}

static bool matches(const char *name, const struct strv *patterns) {
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->items[i], name, 0) == 0)
            return true;
    return false;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_directory(struct scan *scan, const char *path, const struct strv *patterns) {
    char real[PATH_MAX];
    watch(scan, path);
    DIR *directory = realpath(path, real) && is_new(scan, real) ? opendir(real) : NULL;
    if (!directory)
        return;
    SCOPED_STRV(files);
    for (const struct dirent *item; (item = readdir(directory));)
        if (matches(item->d_name, patterns))
            strv_printf(&files, "%s/%s", path, item->d_name);
    closedir(directory);
    if (files.count > 0)
        qsort(files.items, files.count, sizeof *files.items, compare_names);
    for (size_t i = 0; i < files.count; i++)
        add_file(scan, files.items[i]);
    scan->failed |= files.failed;
}

static void add_directories(struct scan *scan, const struct strv *directories,
                            const struct strv *patterns) {
    for (size_t i = 0; i < directories->count; i++)
        add_directory(scan, directories->items[i], patterns);
    scan->failed |= directories->failed || patterns->failed;
}

/* Whatever its format, the loader's cache ends with the paths as C strings. */
static void add_loader_cache(struct scan *scan) {
    SCOPED_BYTES(cache);
    SCOPED_ERROR(absent);
    watch(scan, LOADER_CACHE);
    if (!bytes_read_file(&cache, LOADER_CACHE, 64 * MIB, &absent)) {
        scan->failed |= absent.status == STATUS_OUT_OF_MEMORY;
        return;
    }
    const char *text = bytes_text(&cache);
    for (size_t at = 0; !cache.failed && at < bytes_size(&cache); at += strlen(text + at) + 1)
        if (text[at] == '/' && matches(strrchr(text + at, '/') + 1, &scan->libraries))
            add_file(scan, text + at);
    scan->failed |= cache.failed;
}

/* LD_LIBRARY_PATH, the program's own run path, and the system's directories. */
static void list_loader_directories(struct strv *directories) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    Dl_serinfo *info = program && dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0
                           ? malloc(MAX(size.dls_size, sizeof size))
                           : NULL;
    if (info)
        *info = size;
    directories->failed |= !info || dlinfo(program, RTLD_DI_SERINFO, info) != 0;
    for (unsigned i = 0; info && !directories->failed && i < info->dls_cnt; i++)
        strv_add(directories, info->dls_serpath[i].dls_name);
    free(info);
}

static void list_installation(const char *root, struct strv *directories) {
    if (!text_is_set(root))
        return;
    strv_printf(directories, "%s/lib", root);
    strv_printf(directories, "%s/lib64", root);
}

/* In the order of library_open(), which decides between equals. */
static void add_libraries(struct scan *scan, const struct toolchain *toolchain) {
    SCOPED_STRV(directories);
    strv_split(&scan->libraries, FRONT_END_LIBRARIES, " ");
    strv_split(&scan->libraries, toolchain->libraries, " ");
    const char *chosen = getenv("GPUD_LIBCLANG");
    if (chosen)
        add_file(scan, chosen);
    list_installation(getenv(toolchain->root_variable), &directories);
    list_loader_directories(&directories);
    list_installation(toolchain->default_root, &directories);
    list_installation(LIBCLANG_ROOT, &directories);
    add_directories(scan, &directories, &scan->libraries);
    add_loader_cache(scan);
}

/* All in PATH count and not just the first, which may be a wrapper such as ccache. */
static void add_programs(struct scan *scan, const struct toolchain *toolchain) {
    SCOPED_STRV(directories);
    SCOPED_STRV(names);
    const char *chosen = getenv("GPUD_CXX");
    if (*toolchain->programs && chosen && *chosen) {
        hash_add_text(&scan->identity, chosen);
        if (strchr(chosen, '/'))
            add_file(scan, chosen);
        else
            strv_add(&names, chosen);
    }
    watch(scan, "/etc/alternatives");
    strv_split(&names, FRONT_END_PROGRAMS, " ");
    strv_split(&names, toolchain->programs, " ");
    strv_split(&directories, getenv("PATH"), ":");
    add_directories(scan, &directories, &names);
}

/* It need not be in PATH, and brings a libclang of its own. */
static void add_clang(struct scan *scan) {
    SCOPED_ERROR(absent);
    struct hip_headers headers = {0};
    hip_headers_find(&headers, NULL, &absent);
    SCOPED_TEXT rocm = headers.root;
    SCOPED_TEXT clang = clang_find(&headers, &absent);
    SCOPED_TEXT bin = clang ? program_directory(clang) : NULL;
    SCOPED_TEXT lib = bin ? text_format("%s/../lib", bin) : NULL;
    hash_add_text(&scan->identity, rocm ? rocm : "");
    if (clang) {
        watch(scan, clang);
        add_file(scan, clang);
    }
    if (lib)
        add_directory(scan, lib, &scan->libraries);
}

static void add_finishers(struct scan *scan, const struct backend *backend) {
    SCOPED_STRV(paths);
    strv_add(&paths, getenv("GPUD_LIBLLVM"));
    hash_add_text(&scan->identity, paths.count ? paths.items[0] : "");
    if (backend && backend->processor)
        hash_add_text(&scan->identity, backend->processor());
    if (backend && backend->list_tools)
        backend->list_tools(&paths);
    /* Their directories are not watched, so each is, even if it is a link to a known file. */
    for (size_t i = 0; i < paths.count; i++) {
        watch(scan, paths.items[i]);
        add_file(scan, paths.items[i]);
    }
    scan->failed |= paths.failed;
}

static void add_variables(struct scan *scan, const struct toolchain *toolchain) {
    SCOPED_STRV(names);
    strv_split(&names, toolchain->variables, " ");
    for (size_t i = 0; i < names.count; i++) {
        const char *value = getenv(names.items[i]);
        hash_add_text(&scan->identity, value ? value : "");
    }
    scan->failed |= names.failed;
}

/* The program comes first. Its notes hold the linker's hash of it, embedded headers included. */
static int add_build(struct dl_phdr_info *program, size_t size, void *identity) {
    (void)size;
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            hash_add(identity, (const void *)(program->dlpi_addr + segment->p_vaddr),
                     segment->p_memsz);
    }
    return 1;
}

static bool identify(struct toolchain *toolchain) {
    struct scan scan = {.watched = &toolchain->watched};
    strv_clear(scan.watched);
    hash_begin(&scan.identity, "toolchain");
    hash_begin(&scan.stamps, "stamps");
    dl_iterate_phdr(add_build, &scan.identity);
    add_variables(&scan, toolchain);
    add_libraries(&scan, toolchain);
    add_programs(&scan, toolchain);
    add_clang(&scan);
    add_finishers(&scan, toolchain->backend);
    toolchain->identity = hash_end(&scan.identity);
    toolchain->stamps = hash_end(&scan.stamps);

    bool failed = scan.failed || scan.found.failed || scan.watched->failed;
    if (failed)
        strv_clear(scan.watched);
    strv_clear(&scan.libraries);
    strv_clear(&scan.found);
    return !failed;
}

static bool is_current(const struct toolchain *toolchain) {
    struct hash hash;
    hash_begin(&hash, "stamps");
    for (size_t i = 0; i < toolchain->watched.count; i++)
        add_stamp(&hash, toolchain->watched.items[i]);
    struct digest stamps = hash_end(&hash);
    return toolchain->watched.count > 0 && digest_equal(&stamps, &toolchain->stamps);
}

bool toolchain_identify(struct toolchains *toolchains, const char *arch, struct digest *identity) {
    const struct backend *backend = backend_for_arch(arch);
    struct toolchain *toolchain = toolchains->items;
    while (toolchain->backend && toolchain->backend != backend)
        toolchain++;
    pthread_mutex_lock(&toolchain->lock);
    bool ok = is_current(toolchain) || identify(toolchain);
    *identity = toolchain->identity;
    pthread_mutex_unlock(&toolchain->lock);
    return ok;
}
