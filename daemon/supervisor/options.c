#include "daemon/supervisor/options.h"

#include "util/edit_distance.h"
#include "util/text.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

/* What getopt returns for a word that is no option. */
#define OPERAND 1
/* No word is this close to two options. */
#define TYPO_DISTANCE 2

static const char usage[] =
    "Usage: gpud [OPTION]...\n"
    "       gpud --check-config [FILE]\n"
    "Share GPUs between processes. Runs in the foreground. SIGHUP reloads the\n"
    "configuration, SIGUSR1 restarts and keeps all clients, SIGTERM lets running work\n"
    "finish, and SIGINT stops at once.\n"
    "\n"
    "  --socket PATH        listen here; by default on the system's socket as root,\n"
    "                       and otherwise on this user's\n"
    "  --device DEVICE      serve hip:N, cuda:N, all of hip or cuda, a UUID, a PCI\n"
    "                       address, cpu or cpu,wave=64; may be repeated. By default\n"
    "                       those of the configuration, else every GPU, else the CPU\n"
    "  --config FILE        read FILE and FILE.d/*.conf; by default $GPUD_CONFIG, else\n"
    "                       /etc/gpud/gpud.conf as root, else ~/.config/gpud/gpud.conf\n"
    "  --check-config       read the configuration, say what is wrong, and exit\n"
    "  --check-successor=N  for a restart: say whether this program can take over from\n"
    "                       a daemon whose snapshots have version N, and exit\n"
    "  --idle-exit SECONDS  leave after this long without a client\n"
    "  --help, --version\n"
    "\n"
    "GPUD_TRACE=1 prints every message.\n";

static bool add_device(struct daemon_options *options, const char *text, struct error *error) {
    struct device_spec spec;
    return device_spec_parse(text, &spec, error) &&
           device_specs_add(&options->devices, spec, error);
}

static bool set_idle_exit(struct daemon_options *options, const char *text, struct error *error) {
    char *end;
    unsigned long seconds = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || seconds > UINT32_MAX)
        return fail(error, STATUS_INVALID_ARGUMENT, "--idle-exit takes whole seconds, not '%s'",
                    text);
    options->idle_exit_seconds = seconds;
    return true;
}

static bool take_operand(const char **file, const char *word, struct error *error) {
    if (*file)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "'%s' and '%s' are no options, and --check-config takes one file", *file, word);
    *file = word;
    return true;
}

static bool fail_unknown(const char *word, const struct option *long_options, struct error *error) {
    const char *start = word + strspn(word, "-");
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    error_set(error, STATUS_INVALID_ARGUMENT, "'%s' is no option", word);
    for (; long_options->name; long_options++)
        if (edit_distance(name, long_options->name) <= TYPO_DISTANCE)
            error_append(error, " (the nearest is --%s)", long_options->name);
    return false;
}

enum options_outcome daemon_options_parse(struct daemon_options *options, int argc, char **argv,
                                          struct error *error) {
    static const struct option long_options[] = {
        {"config", required_argument, NULL, 'c'},
        {"check-config", optional_argument, NULL, 'k'},
        {"socket", required_argument, NULL, 's'},
        {"device", required_argument, NULL, 'd'},
        {"idle-exit", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {"check-successor", required_argument, NULL, 'S'},
        {0},
    };
    const char *config = getenv("GPUD_CONFIG");
    *options =
        (struct daemon_options){.config = text_is_set(config) ? config : NULL, .arguments = argv};
    const char *file = NULL;
    bool ok = true;
    for (int option, at = optind;
         ok && (option = getopt_long(argc, argv, "-:h", long_options, NULL)) != -1; at = optind) {
        const char *value = optarg ? optarg : "";
        switch (option) {
        case OPERAND:
            ok = take_operand(&file, value, error);
            break;
        case 'c':
            options->config = value;
            break;
        case 'k':
            options->checks_config = true;
            ok = !optarg || take_operand(&file, value, error);
            break;
        case 'S':
            options->checked_version = value;
            break;
        case 's':
            options->socket = value;
            break;
        case 'd':
            ok = add_device(options, value, error);
            break;
        case 'i':
            ok = set_idle_exit(options, value, error);
            break;
        case 'h':
        case 'v':
            fputs(option == 'h' ? usage : "gpud " GPUD_RELEASE "\n", stdout);
            return OPTIONS_ANSWERED;
        case ':':
            ok = fail(error, STATUS_INVALID_ARGUMENT, "'%s' needs a value", argv[at]);
            break;
        default:
            ok = fail_unknown(argv[at], long_options, error);
        }
    }
    while (ok && optind < argc)
        ok = take_operand(&file, argv[optind++], error);
    if (ok && file && !options->checks_config)
        ok = fail(error, STATUS_INVALID_ARGUMENT, "'%s' is no option", file);
    options->config = file ? file : options->config;
    return ok ? OPTIONS_RUN : OPTIONS_WRONG;
}
