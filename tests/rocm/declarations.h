/* Assertions that hold a declaration of ours against a vendor's, and name the one that differs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static inline void assert_agrees(bool agrees, const char *name) {
    if (!agrees)
        fail_msg("%s is not what the vendor's header says", name);
}

#define assert_declared_as(function, type)                                                         \
    assert_agrees(__builtin_types_compatible_p(__typeof__(function), type), #function)

#define assert_value(expression, value)                                                            \
    assert_agrees((long long)(expression) == (long long)(value), #expression)
