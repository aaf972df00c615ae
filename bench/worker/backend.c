/* What both backends share. */
#include "bench/worker/backend.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

const char *const kernel_names[KERNEL_COUNT] = {
    "job",  "hog",  "relay", "product", "mix0",  "mix1",  "mix2",  "mix3",
    "mix4", "mix5", "mix6",  "mix7",    "task0", "task1", "task2", "task3"};

struct backend_failures backend_failures;

void backend_fail(const char *format, ...) {
    if (backend_failures.count++ > 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(backend_failures.first, sizeof backend_failures.first, format, arguments);
    va_end(arguments);
    if (!backend_failures.tolerated)
        errx(1, "%s", backend_failures.first);
}
