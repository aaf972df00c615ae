/* What both sides share. */
#include "bench/worker/side.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

const char *const kernel_names[KERNEL_COUNT] = {"job",  "hog",  "relay", "product", "mix0", "mix1",
                                                "mix2", "mix3", "mix4",  "mix5",    "mix6", "mix7"};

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
