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

static void print_row(const char *const *row, const int *widths, size_t columns) {
    for (size_t i = 0; i + 1 < columns; i++)
        printf("%-*s  ", widths[i], escape_line(row[i]));
    puts(escape_line(row[columns - 1]));
}

void output_table(const char *const *titles, size_t columns, const struct words *cells) {
    int *widths = allocate(columns, sizeof *widths);
    for (size_t column = 0; column < columns; column++) {
        widths[column] = (int)strlen(titles[column]);
        for (size_t i = column; i < cells->count; i += columns) {
            int width = (int)strlen(escape_line(cells->items[i]));
            widths[column] = MAX(widths[column], width);
        }
    }
    print_row(titles, widths, columns);
    for (size_t i = 0; i < cells->count; i += columns)
        print_row(cells->items + i, widths, columns);
}
