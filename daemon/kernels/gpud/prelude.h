/* Comes before every source, and makes the kernel language the same on all devices.
 *
 * Each target defines GPUD_ENTRY(n, launch_bound, kernel), which makes the compiler emit `kernel`
 * and lets the backend find it as __gpud_entry_n, and GPUD_VARIABLE(n, variable) to do the same for
 * a variable. It also has __gpud_vote, __gpud_read_word and __gpud_meet, which are a ballot, a
 * shuffle and a barrier among exactly the given lanes.
 *
 * The user's macros are defined after this file, so macros here expand to reserved names only.
 * Every compile parses all of this: keep it small. */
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
#include "textures.h"

#ifndef GPUD_FRONTEND
#include "atomics.h"
#include "extras.h"
#include "output.h"
#include "wave_sets.h"
#endif
