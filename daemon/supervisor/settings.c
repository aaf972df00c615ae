#include "daemon/supervisor/settings.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: gpud [OPTION]...\n"
    "Share GPUs between processes. Runs in the foreground until SIGTERM.\n"
    "\n"
    "  --socket PATH        listen here; by default on the system's socket as root,\n"
    "                       and otherwise on this user's\n"
    "  --device DEVICE      serve hip:N, cuda:N, cpu or cpu,wave=64; may be repeated.\n"
    "                       By default every GPU, or the CPU if there is none\n"
    "  --config FILE        read quotas, deadlines and shared contexts from FILE\n"
    "  --idle-exit SECONDS  leave after this long without a client\n"
    "  --help, --version\n"
    "\n"
    "GPUD_TRACE=1 prints every message.\n";

static bool is_listed(const struct settings *settings, const struct device_spec *spec) {
    for (size_t i = 0; i < settings->device_count; i++)
        if (settings->devices[i].backend == spec->backend &&
            settings->devices[i].index == spec->index)
            return true;
    return false;
}

static bool add_device(struct settings *settings, const char *text, struct error *error) {
    struct device_spec spec;
    if (!device_spec_parse(text, &spec, error))
        return false;
    /* Without an index it is the next of its kind. */
    if (spec.index < 0)
        for (spec.index = 0; is_listed(settings, &spec);)
            spec.index++;
    if (is_listed(settings, &spec))
        return fail(error, STATUS_INVALID_ARGUMENT, "device '%s' is given twice", text);
    if (settings->device_count == DEVICE_LIMIT)
        return fail(error, STATUS_OVER_LIMIT, "one daemon serves at most %d devices", DEVICE_LIMIT);
    settings->devices[settings->device_count++] = spec;
    return true;
}

static bool set_idle_exit(struct settings *settings, const char *text, struct error *error) {
    char *end;
    unsigned long seconds = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || seconds > UINT32_MAX)
        return fail(error, STATUS_INVALID_ARGUMENT, "--idle-exit takes whole seconds, not '%s'",
                    text);
    settings->idle_exit_seconds = seconds;
    return true;
}

enum settings_outcome settings_parse(struct settings *settings, int argc, char **argv,
                                     struct error *error) {
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"socket", required_argument, NULL, 's'},
        {"device", required_argument, NULL, 'd'},
        {"idle-exit", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    *settings = (struct settings){0};
    bool ok = true;
    for (int option, at = optind;
         ok && (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1; at = optind) {
        switch (option) {
        case 'c':
            settings->config = optarg;
            break;
        case 's':
            settings->socket = optarg;
            break;
        case 'd':
            ok = add_device(settings, optarg, error);
            break;
        case 'i':
            ok = set_idle_exit(settings, optarg, error);
            break;
        case 'h':
        case 'v':
            fputs(option == 'h' ? usage : "gpud " GPUD_RELEASE "\n", stdout);
            return SETTINGS_ANSWERED;
        default:
            ok = fail(error, STATUS_INVALID_ARGUMENT, "'%s' %s", argv[at],
                      option == ':' ? "needs a value" : "is no option");
        }
    }
    if (ok && optind < argc)
        ok = fail(error, STATUS_INVALID_ARGUMENT, "'%s' is no option", argv[optind]);
    return ok ? SETTINGS_RUN : SETTINGS_WRONG;
}
