/* A function that fails records why and returns false or NULL; main() reports it, once. The first
 * failure is the one that counts. */
#pragma once

#include "util/macros.h"

#include <gpud.h>
#include <stdbool.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2, /* the command line is wrong whatever the files and the daemon hold */
    /* For the program of `run`, as in a shell. */
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127
};

struct failure {
    enum exit_status exit_status;
    gpud_status status; /* GPUD_OK unless the library has one for it */
    const char *message;
};

const struct failure *failure_get(void);
/* That of a program which has run. It has no message. */
void failure_keep_exit_status(int status);
/* Before another attempt. */
void failure_forget(void);

PRINTF_LIKE(2) void failure_set(enum exit_status exit_status, const char *format, ...);
/* Appends errno's description to the sentence. */
PRINTF_LIKE(1) void failure_set_errno(const char *format, ...);
PRINTF_LIKE(1) void failure_prefix(const char *format, ...);
PRINTF_LIKE(1) void failure_append(const char *format, ...);
void failure_set_status(gpud_status status);
/* Counts even if it is not the first. */
void failure_replace(gpud_status status, const char *message);

#define fail(...) (failure_set(EXIT_FAILED, __VA_ARGS__), false)
#define fail_usage(...) (failure_set(EXIT_USAGE, __VA_ARGS__), false)
#define fail_errno(...) (failure_set_errno(__VA_ARGS__), false)
#define fail_within(...) (failure_prefix(__VA_ARGS__), false)

/* Takes the result of a libgpud call. */
static inline bool succeeds(gpud_status status) {
    if (status != GPUD_OK)
        failure_set_status(status);
    return status == GPUD_OK;
}
