/* Comes before every source, and makes the kernel language the same on all devices.
 *
 * Each target defines GPUD_ENTRY(n, launch_bound, kernel), which makes the compiler emit `kernel`
 * and lets the backend find it as __gpud_entry_n, and GPUD_VARIABLE(n, variable) to do the same for
 * a variable. The user's macros are defined after this file, so macros here expand to reserved
 * names only. Every compile parses all of this: keep it small. */
#pragma once

#include "integers.h"
#include "limits.h"

#if defined(GPUD_FRONTEND)
#include "frontend.h"
#elif defined(GPUD_TARGET_ROCM)
#include "rocm.h"
#elif defined(GPUD_TARGET_CUDA)
#include "cuda.h"
#else
#include "cpu.h"
#endif

#include "spellings.h"

#ifndef GPUD_FRONTEND
#include "atomics.h"
#include "output.h"
#endif
