/* For LD_PRELOAD. Counts the allocations of one of gpud's processes, and fails one, whose callers
 * it logs. The test maps the file GPUD_TEST_COUNTER too, to read the count and to say which. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TRACE_DEPTH 10

/* The C library's own, which dlsym cannot find without allocating. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static struct counter { _Atomic uint64_t pid, count, failing; } * counter;

/* This runs before the process confines itself. */
__attribute__((constructor)) static void map_counter(void) {
    const char *path = getenv("GPUD_TEST_COUNTER");
    if (!path || strcmp(program_invocation_short_name, "gpud") != 0)
        return;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *memory = mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        abort();
    close(fd);
    /* Its first use loads a library, which allocates. */
    backtrace(&(void *){0}, 1);
    counter = memory;
}

static bool fails(void) {
    if (!counter || counter->pid != (uint64_t)getpid() || ++counter->count != counter->failing)
        return false;
    void *callers[TRACE_DEPTH];
    backtrace_symbols_fd(callers, backtrace(callers, TRACE_DEPTH), STDERR_FILENO);
    errno = ENOMEM;
    return true;
}

/* libuv aborts if its table of descriptors cannot grow, which no caller can help. */
static bool is_in_libuv(const void *address) {
    Dl_info info;
    return dladdr(address, &info) && strstr(info.dli_fname, "libuv");
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those names are reserved */
void *malloc(size_t size) {
    return fails() ? NULL : real_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails() ? NULL : real_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    bool may_fail = counter && size > 0 && !is_in_libuv(__builtin_return_address(0));
    return may_fail && fails() ? NULL : real_realloc(memory, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
