/* Stands before libstdc++'s own in gpud-cc's device passes. That one's checks of preconditions call
 * host code, from release 14 on even when they are off, so no kernel could use std::clamp. */
#if __has_include_next(<bits/c++config.h>)
#include_next <bits/c++config.h>
#undef __glibcxx_assert
#define __glibcxx_assert(...)
#endif
