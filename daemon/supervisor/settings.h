/* What the admin has asked of the daemon. */
#pragma once

#include "daemon/device/device.h"

#define DEVICE_LIMIT 64

struct settings {
    const char *socket; /* NULL for the default */
    const char *config; /* NULL for none */
    struct device_spec devices[DEVICE_LIMIT];
    size_t device_count;        /* 0 for every GPU */
    uint64_t idle_exit_seconds; /* 0 for never */
};

enum settings_outcome {
    SETTINGS_RUN,
    SETTINGS_ANSWERED, /* --help or --version */
    SETTINGS_WRONG,
};

enum settings_outcome settings_parse(struct settings *settings, int argc, char **argv,
                                     struct error *error);
