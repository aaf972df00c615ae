/* What the admin has asked of the daemon. */
#pragma once

#include "daemon/device/selector.h"

struct daemon_options {
    const char *socket; /* NULL for the default */
    const char *config; /* NULL for the usual place */
    bool checks_config;
    const char *checked_version; /* of the daemon that asks whether this program can take over */
    char **arguments;
    struct device_specs devices; /* none leaves it to the configuration */
    uint64_t idle_exit_seconds;  /* 0 for never */
};

enum options_outcome {
    OPTIONS_RUN,
    OPTIONS_ANSWERED, /* --help or --version */
    OPTIONS_WRONG,
};

enum options_outcome daemon_options_parse(struct daemon_options *options, int argc, char **argv,
                                          struct error *error);
