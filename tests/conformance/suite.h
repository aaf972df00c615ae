/* What every conformance test stands on.
 *
 * The tests share one connection, so that each file of kernels is compiled once. What a test makes
 * with the new_* functions is released after it, and it fails if it leaves a descriptor open or an
 * error on a stream. To add a group, write a file in cases/ that ends in GROUP(). */
#pragma once

#include <gpud.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdnoreturn.h>
#include <sys/types.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

struct settings {
    const char *device; /* as gpud's --device takes it; NULL for a running daemon's first */
    const char *socket;
    const char *directory; /* of this program */
    uint64_t seed;
    bool no_ring;
    bool small;
    bool check;
    bool replaces;
};

extern struct settings settings;
/* What all the helpers use. A test may point it at a connection of its own, until it ends. */
extern gpud_connection *gpu;
extern const gpud_device_info *device;

/* ---- Tests and groups ---- */

struct group {
    const char *name;
    const struct CMUnitTest *tests;
    size_t count;
};

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name)                                                                                 \
    { #name, name, test_begin, test_end, #name }
#define GROUP(name, ...)                                                                           \
    static const struct CMUnitTest cases[] = {__VA_ARGS__};                                        \
    const struct group name##_group = {#name, cases, COUNT_OF(cases)}

bool suite_begin(void);
/* False if a descriptor has leaked. */
bool suite_end(void);
int test_begin(void **state);
int test_end(void **state);

/* The size to work with: an emulator gets the second. */
size_t scaled(size_t full, size_t small);
noreturn void skip_because(const char *reason);
/* "cpu", "hip" or "cuda". */
bool device_is(const char *kind);
void require_real_faults(void);

/* ---- Assertions ---- */

#define fail_test(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define assert_ok(...) check_status((__VA_ARGS__), GPUD_OK, "", __FILE__, __LINE__)
/* The call must fail with `status`, and its message must hold `words`. */
#define assert_fails(status, words, ...)                                                           \
    check_status((__VA_ARGS__), status, words, __FILE__, __LINE__)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)
#define assert_same(actual, expected, size) check_same(actual, expected, size, __FILE__, __LINE__)
#define assert_holds(buffer, expected, size) assert_same(download(buffer, size), expected, size)
#define assert_close(actual, expected, tolerance)                                                  \
    check_close(actual, expected, tolerance, __FILE__, __LINE__)

__attribute__((format(printf, 3, 4))) noreturn void fail_at(const char *file, int line,
                                                            const char *format, ...);
void check_status(gpud_status actual, gpud_status expected, const char *words, const char *file,
                  int line);
void check_contains(const char *text, const char *words, const char *file, int line);
void check_same(const void *actual, const void *expected, size_t size, const char *file, int line);
void check_close(double actual, double expected, double tolerance, const char *file, int line);

/* What becomes of a queued call, whether the library or the daemon finds its mistake. */
gpud_status outcome(gpud_stream stream, gpud_status queued);
/* For other threads and processes, to which cmocka's assertions do not belong. */
bool went_well(gpud_status status);
void assert_child_passed(pid_t child);

/* ---- Data that lasts until the test ends; it depends only on the seed and the test's name ---- */

void *zeros(size_t size);
void *duplicate(const void *data, size_t size);
__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);
char *decimal(uint64_t number);
uint64_t random_bits(void);
uint32_t random_below(uint64_t limit);
void *random_bytes(size_t size);
/* From -1 to 1. */
float *random_floats(size_t count);

void random_restart(const char *test);
void data_release(void);

/* ---- Objects that last until the test ends, unless it releases them itself ---- */

gpud_connect_options connect_options(uint64_t flags);
gpud_connection *new_connection(uint64_t flags);
gpud_connection *join_context(const char *name);
void close_connection(gpud_connection *connection);
gpud_buffer new_buffer(size_t size);
gpud_buffer upload(const void *data, size_t size);
void *download(gpud_buffer buffer, size_t size);
void *new_host_buffer(size_t size, gpud_buffer *buffer);
gpud_stream new_stream(uint64_t flags);
gpud_event new_event(uint64_t flags);
gpud_module new_module(const char *source, const gpud_compile_options *options);
void release_later(gpud_status (*release)(gpud_connection *, uint64_t), uint64_t object);
void free_info_later(const void *info);
uint64_t address_of(gpud_buffer buffer);

/* Ends the stream's capture. */
gpud_graph new_graph(gpud_stream stream);

const char *new_name(void);
/* Returns the new name that it now has. */
const char *publish(uint64_t object, const gpud_publish_options *options);
gpud_event open_event(const char *name);

/* ---- Memory of every kind ---- */

#define COPY(...) (&(gpud_copy_options){sizeof(gpud_copy_options), __VA_ARGS__})

enum memory_kind {
    PAGEABLE,
    PINNED_BY_ADDRESS,
    PINNED_BY_ID,
    ON_DEVICE,
    MEMORY_KINDS
};

struct region {
    gpud_ref ref;
    char *address; /* NULL on the device */
};

/* It starts out as a copy of `data`. */
struct region new_region(enum memory_kind kind, const void *data, size_t size);
gpud_ref region_at(struct region region, uint64_t offset);
const void *region_content(struct region region, size_t size);

/* ---- Kernels ---- */

#define COMPILE(...) (&(gpud_compile_options){sizeof(gpud_compile_options), __VA_ARGS__})
#define SHAPE(...) (&(gpud_launch_options){sizeof(gpud_launch_options), __VA_ARGS__})
#define WAIT(...) (&(gpud_wait_options){sizeof(gpud_wait_options), __VA_ARGS__})
#define ARGS(...) (gpud_arg[]){__VA_ARGS__}, COUNT_OF(((gpud_arg[]){__VA_ARGS__}))
#define NO_ARGS NULL, 0
#define BUFFER(buffer) gpud_arg_buffer(buffer, 0)
#define launch(...) assert_ok(gpud_launch(gpu, __VA_ARGS__))

/* `file` is "basics" for kernels/basics.hip. */
const char *kernel_path(const char *file);
gpud_module shared_module(const char *file);
gpud_kernel find_kernel(gpud_module module, const char *name);
gpud_kernel kernel(const char *file, const char *name);
void kernels_forget(const gpud_connection *connection);

/* The kernel `advance`, and its effect on the host. Its steps do not commute. */
void advance_on_device(gpud_buffer values, size_t count, uint32_t addend, gpud_stream stream);
void advance_on_host(uint32_t *values, size_t count, uint32_t addend);
/* Checks that the connection still takes data, runs a kernel and gives the result back. */
void assert_usable(void);

/* One word that the device changes and the host watches. */
struct counter {
    gpud_buffer buffer;
    const volatile uint32_t *actual;
    uint32_t expected;
};

struct counter new_counter(void);
void counter_advance(struct counter *counter, gpud_stream stream);
/* Waits for the stream first. */
void counter_check(const struct counter *counter, gpud_stream stream);
#define assert_caught_up(counter) assert_int_equal(*(counter).actual, (counter).expected)

/* Queues a fill past the end of a buffer. Its error is GPUD_OUT_OF_RANGE, and names `offset`. */
void queue_mistake(gpud_buffer buffer, uint64_t offset, gpud_stream stream);

/* ---- The gate: a kernel that holds its stream until the test opens it ----
 *
 * On some devices loading a module and allocating wait for running kernels, so do those first.
 * That goes for copies of pageable memory too, whose staging may allocate. */

/* Returns once the kernel runs. */
void gate_close(gpud_stream stream);
/* Fails if the kernel has timed out, which means that something waited for it. */
void gate_open(void);

void gate_release(void);
