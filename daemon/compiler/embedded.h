/* The files of daemon/kernels and of embedded/, which the build puts into the binary. */
#pragma once

#include "proto/error.h"

bool embedded_write_all(const char *folder, struct error *error);
