/* The examples give up at the first error. */
#pragma once

#include <gpud.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(gpud_status status) {
    if (status != GPUD_OK) {
        fprintf(stderr, "%s: %s\n", gpud_status_name(status), gpud_error_message());
        exit(1);
    }
}

static inline gpud_kernel compile_kernel(gpud_connection *gpu, const char *source) {
    gpud_module module;
    gpud_kernel kernel;
    check(gpud_compile(gpu, source, NULL, &module));
    check(gpud_kernel_find(gpu, module, NULL, &kernel));
    return kernel;
}
