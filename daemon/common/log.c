#include "daemon/common/log.h"

#include "proto/text.h"

#include <string.h>

void log_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    SCOPED_TEXT text = text_format_list(format, arguments);
    va_end(arguments);
    const char *shown = text ? text : format;

    /* Standard error is line-buffered, so the line is one write. */
    flockfile(stderr);
    fputs("gpud: ", stderr);
    text_print_escaped(stderr, shown, strlen(shown));
    fputc('\n', stderr);
    funlockfile(stderr);
}
