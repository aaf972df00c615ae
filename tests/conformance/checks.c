/* Assertions that say what went wrong. */
#include "suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

noreturn void fail_at(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort(); /* cmocka does not declare that it never returns */
}

noreturn void skip_because(const char *reason) {
    print_message("skipped: %s\n", reason);
    skip();
    abort();
}

void check_status(gpud_status actual, gpud_status expected, const char *words, const char *file,
                  int line) {
    if (actual != expected)
        fail_at(file, line, "expected %s, got %s: %s", gpud_status_name(expected),
                gpud_status_name(actual), actual == GPUD_OK ? "" : gpud_error_message());
    if (expected == GPUD_OK)
        return;
    if (!gpud_error_message()[0])
        fail_at(file, line, "%s came without a message", gpud_status_name(actual));
    check_contains(gpud_error_message(), words, file, line);
}

void check_contains(const char *text, const char *words, const char *file, int line) {
    if (!text || !strstr(text, words))
        fail_at(file, line, "expected '%s' in: %s", words, text ? text : "NULL");
}

void check_same(const void *actual, const void *expected, size_t size, const char *file, int line) {
    if (memcmp(actual, expected, size) == 0)
        return;
    const unsigned char *ours = actual, *theirs = expected;
    size_t at = 0;
    while (ours[at] == theirs[at])
        at++;
    fail_at(file, line, "byte %zu of %zu is 0x%02x, not 0x%02x", at, size, ours[at], theirs[at]);
}

void check_close(double actual, double expected, double tolerance, const char *file, int line) {
    if (!(fabs(actual - expected) <= tolerance))
        fail_at(file, line, "%.17g is not within %g of %.17g", actual, tolerance, expected);
}

gpud_status outcome(gpud_stream stream, gpud_status queued) {
    return queued == GPUD_OK ? gpud_stream_wait(gpu, stream) : queued;
}

bool went_well(gpud_status status) {
    if (status != GPUD_OK)
        fprintf(stderr, "%s: %s\n", gpud_status_name(status), gpud_error_message());
    return status == GPUD_OK;
}

void assert_child_passed(pid_t child) {
    int status = -1;
    assert_true(child > 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
