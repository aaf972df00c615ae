/* The code that is compiled into the program and its libraries. Each translation unit registers a
 * fat binary, and the host's stand-ins for its kernels (stubs) and variables (shadows).
 *
 * A library registers tens of thousands of them as it loads, so that only notes their addresses. A
 * binary is read, and loaded into a device, when one of them is first used there. */
#pragma once

#include "client/hip/code/function.h"

/* `func` is a stub or a hipFunction_t; anything else is hipErrorInvalidDeviceFunction. */
hipError_t registry_find_function(struct device *device, const void *func,
                                  struct function **function);
/* The same for the current device. */
hipError_t registry_find_current(const void *func, struct function **function);

/* Anything but a shadow or a managed variable is hipErrorInvalidSymbol. */
hipError_t registry_find_variable(struct device *device, const void *symbol,
                                  enum address_use address_use, void **address, size_t *size);
