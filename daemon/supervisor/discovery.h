/* Finds the devices to serve, when the daemon starts. */
#pragma once

#include "daemon/device/selector.h"

/* With none `wanted` it is every GPU. `done` gets NULL on success. */
void discovery_start(const struct device_specs *wanted, void (*done)(const struct error *error));
void discovery_stop(void);
