#include "daemon/supervisor/checks.h"

#include "daemon/config/policy.h"
#include "daemon/ipc/log.h"
#include "daemon/ipc/snapshot.h"
#include "daemon/supervisor/rpc/restart.h"
#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int supervisor_check_config(const struct daemon_options *options) {
    SCOPED_ERROR(error);
    struct policy *policy = policy_load(options->config, &error);
    if (!policy) {
        log_event(LOG_ERR, NULL, "%s", error_text(&error));
        return EXIT_FAILURE;
    }
    policy_log_warnings(policy);
    const struct strv *files = policy_files(policy);
    for (size_t i = 0; i < files->count; i++) {
        text_print_escaped(stdout, files->items[i], strlen(files->items[i]));
        puts(": ok");
    }
    if (files->count == 0)
        puts("there is no configuration file for this user, so the defaults hold; to check "
             "another, name it");
    policy_free(policy);
    return EXIT_SUCCESS;
}

int supervisor_check_successor(const struct daemon_options *options) {
    SCOPED_ERROR(error);
    struct policy *policy = NULL;
    if (strtol(options->checked_version, NULL, 10) != SNAPSHOT_VERSION)
        error_set(&error, STATUS_UNSUPPORTED,
                  "release " GPUD_RELEASE
                  " reads snapshots of version %d, and not %s. To upgrade, drain "
                  "the node and then stop and start the daemon",
                  SNAPSHOT_VERSION, options->checked_version);
    else
        policy = policy_load(options->config, &error);
    if (!policy) {
        fprintf(stderr, "%s\n", error_text(&error));
        return EXIT_FAILURE;
    }
    policy_free(policy);
    fputs(SUCCESSOR_AGREES "\n", stderr);
    return EXIT_SUCCESS;
}
