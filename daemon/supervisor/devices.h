/* The devices that the daemon serves. Probe processes find them, one for each vendor. */
#pragma once

#include "daemon/supervisor/settings.h"

struct device {
    struct device_spec spec;
    char spec_text[48];
    wire_device info;
};

/* `done` gets NULL on success. */
void devices_find(const struct settings *settings, void (*done)(const struct error *error));
void devices_stop(void);
uint64_t devices_total_memory(void);

/* `name` is an id, a kind, a position, or NULL for the first. */
const struct device *devices_select(const char *name, struct error *error);
