#include "common/failure.h"

#include "common/arena.h"

#include <errno.h>
#include <string.h>

static struct failure failure;

const struct failure *failure_get(void) {
    return &failure;
}

void failure_forget(void) {
    failure = (struct failure){0};
}

void failure_set(enum exit_status exit_status, const char *format, ...) {
    if (failure.message)
        return;
    va_list list;
    va_start(list, format);
    failure = (struct failure){exit_status, GPUD_OK, arena_vprintf(format, list)};
    va_end(list);
}

void failure_set_errno(const char *format, ...) {
    const char *cause = strerror(errno);
    va_list list;
    va_start(list, format);
    failure_set(EXIT_FAILED, "%s: %s", arena_vprintf(format, list), cause);
    va_end(list);
}

/* A message opens with the protocol's method. These add nothing to what follows them. */
static const char *without_method(const char *message) {
    static const char *const leads[] = {"hello: ",
                                        "compile: ",
                                        "build_code: ",
                                        "load: ",
                                        "kernel: ",
                                        "launch: ",
                                        "publish: ",
                                        "unpublish: ",
                                        "buffer_open: ",
                                        "evict: ",
                                        "stream_wait: ",
                                        "alloc: ",
                                        "run: ",
                                        "drain: ",
                                        "resume: ",
                                        "cache_list: ",
                                        "cache_clear: ",
                                        "convolution_find: ",
                                        "convolution_plan: "};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (strncmp(message, leads[i], strlen(leads[i])) == 0)
            return message + strlen(leads[i]);
    return message;
}

void failure_set_status(gpud_status status) {
    if (!failure.message)
        failure = (struct failure){EXIT_FAILED, status,
                                   arena_printf("%s", without_method(gpud_error_message()))};
}

void failure_replace(gpud_status status, const char *message) {
    failure = (struct failure){EXIT_FAILED, status, message};
}

void failure_prefix(const char *format, ...) {
    va_list list;
    va_start(list, format);
    failure.message = arena_printf("%s%s", arena_vprintf(format, list), failure.message);
    va_end(list);
}

void failure_append(const char *format, ...) {
    va_list list;
    va_start(list, format);
    failure.message = arena_printf("%s%s", failure.message, arena_vprintf(format, list));
    va_end(list);
}

void failure_keep_exit_status(int status) {
    if (!failure.message)
        failure.exit_status = (enum exit_status)status;
}
