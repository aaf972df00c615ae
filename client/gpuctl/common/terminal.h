/* Colour and a line of progress. A file or a pipe gets neither. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum style {
    STYLE_PLAIN,
    STYLE_TITLE,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD
};

/* The text as it is, unless the stream is a terminal and NO_COLOR is unset. */
const char *terminal_paint(FILE *stream, enum style style, const char *text);

/* Shows on stderr how many bytes are done, if they are many or take long. A total of 0 is not
 * known. */
void progress_show(const char *activity, uint64_t done, uint64_t total);

/* Shows the text at once. */
void progress_say(const char *text);

/* Takes the line away, before anything else is written. */
void progress_end(void);
