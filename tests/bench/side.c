/* What both sides share. */
#include "tests/bench/side.h"

#include "proto/clock.h"

#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct side_failures side_failures;

void side_fail(const char *format, ...) {
    if (side_failures.count++ > 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(side_failures.first, sizeof side_failures.first, format, arguments);
    va_end(arguments);
    if (!side_failures.tolerated)
        errx(1, "%s", side_failures.first);
}

const char *bench_kernels_anew(void) {
    static char *text;
    free(text);
    if (asprintf(&text, "%s\nextern \"C\" __global__ void new_%" PRIu64 "() {}\n", bench_kernels,
                 clock_now()) < 0)
        errx(1, "out of memory");
    return text;
}
