/* What the vendors' runtime headers bring of the C and C++ libraries, and sources count on. */
#pragma once

#include "../system/math.h"
#include "../system/stddef.h"

#ifdef GPUD_USES_STD
#include "../system/cmath"
#include "../system/cstddef"
#include "../system/cstdint"
#include "../system/cstdlib"
#include "../system/limits"
#include "../system/type_traits"
#include "../system/utility"
#endif
#ifdef GPUD_USES_STD_ALGORITHM
#include "../system/algorithm"
#endif
