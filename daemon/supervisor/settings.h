/* What the admin has asked of the daemon. */
#pragma once

#include "daemon/device/selector.h"

struct settings {
    const char *socket; /* NULL for the default */
    const char *config; /* NULL for the usual place */
    bool checks_config;
    struct device_specs devices; /* none leaves it to the configuration */
    uint64_t idle_exit_seconds;  /* 0 for never */
};

enum settings_outcome {
    SETTINGS_RUN,
    SETTINGS_ANSWERED, /* --help or --version */
    SETTINGS_WRONG,
};

enum settings_outcome settings_parse(struct settings *settings, int argc, char **argv,
                                     struct error *error);
