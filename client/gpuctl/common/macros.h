#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define CLEANUP(function) __attribute__((cleanup(function)))
