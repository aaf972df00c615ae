/* Device variables, named by their shadows on the host. */
#pragma once

#include "client/hip/core/error.h"

/* An address for copies on the current device. The range must lie within the variable. */
hipError_t symbol_range(const void *symbol, size_t offset, size_t size, void **address);
