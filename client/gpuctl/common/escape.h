/* Text from files, the daemon and the command line must not steer a terminal. Each function writes
 * what it escapes, and bytes that are not UTF-8, as \xNN. */
#pragma once

/* Escapes every control character. */
const char *escape_line(const char *text);

/* Keeps line ends and tabs, for messages and logs. */
const char *escape_lines(const char *text);

/* Keeps all valid UTF-8, for JSON, which has escapes of its own. */
const char *escape_invalid(const char *text);
