#include "tests/cuda/ours.h"

#include "daemon/device/cuda/driver.h"
#include "daemon/device/rtc.h"

#define X(theirs, ours) const size_t our_size_of_##theirs = sizeof(ours);
RESTATED_TYPES(X)
#undef X
