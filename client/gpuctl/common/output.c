#include "common/output.h"

#include "common/escape.h"
#include "common/failure.h"
#include "common/memory.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void output_prepare(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* A closed stream's number must not go to a socket or a file. Writes to it still fail. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return;
}

bool output_flush(void) {
    return (fflush(stdout) == 0 && !ferror(stdout)) || fail_errno("cannot write to stdout");
}

void output_note(const char *format, ...) {
    va_list list;
    va_start(list, format);
    const char *text = escape_lines(text_format_list(format, list));
    va_end(list);
    size_t length = strlen(text);
    if (length)
        fprintf(stderr, "%s%s", text, text[length - 1] == '\n' ? "" : "\n");
}

void output_table(const char *const *cells, size_t count, size_t columns) {
    int *widths = allocate(columns, sizeof *widths);
    for (size_t i = 0; i < count; i++) {
        int width = (int)strlen(escape_line(cells[i]));
        widths[i % columns] = MAX(widths[i % columns], width);
    }
    for (size_t i = 0; i < count; i++) {
        if ((i + 1) % columns == 0)
            puts(escape_line(cells[i]));
        else
            printf("%-*s  ", widths[i % columns], escape_line(cells[i]));
    }
}
