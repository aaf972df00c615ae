#include "run/environment.h"

#include "common/connection.h"
#include "common/failure.h"
#include "util/run.h"
#include "util/text.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

/* The loader ignores a longer name in LD_AUDIT, without a word. */
#define AUDIT_PATH_LIMIT 254
/* With an audit module, glibc lays out thread-local storage before it has seen the program's
 * libraries. Allocators such as jemalloc then need more spare room than the default of 512 bytes.
 */
#define TLS_TUNABLE "glibc.rtld.optional_static_tls"
#define SPARE_TLS "4096"

static bool set(const char *variable, const char *value) {
    return !value || setenv(variable, value, 1) == 0 || fail_errno("cannot set %s", variable);
}

static bool add_to_list(const char *variable, const char *item) {
    const char *list = getenv(variable);
    return set(variable, text_is_set(list) ? arena_printf("%s:%s", list, item) : item);
}

/* It lies below libgpud's directory, in a build as in an installation. */
static const char *find_audit_module(void) {
    Dl_info library;
    char path[PATH_MAX];
    if (!dladdr(gpud_version(), &library) || !realpath(library.dli_fname, path)) {
        failure_set_errno("cannot tell where libgpud lies");
        return NULL;
    }
    return arena_printf("%s/gpud/hip/" RUN_AUDIT_MODULE, dirname(path));
}

/* Another installation's would overrule ours. */
static bool drop_audit_modules(void) {
    const char *list = getenv("LD_AUDIT");
    struct string_list modules = string_list_split(list ? list : "", ':');
    unsetenv("LD_AUDIT");
    for (size_t i = 0; i < modules.count; i++)
        if (*modules.items[i] && !text_ends_with(modules.items[i], RUN_AUDIT_MODULE) &&
            !add_to_list("LD_AUDIT", modules.items[i]))
            return false;
    return true;
}

bool environment_redirect_hip(void) {
    const char *module = find_audit_module(), *tunables = getenv("GLIBC_TUNABLES");
    if (!module)
        return false;
    if (access(module, R_OK) < 0)
        return fail_errno("gpud's HIP runtime (the package libgpud-hip) is not installed: %s",
                          module);
    if (strlen(module) > AUDIT_PATH_LIMIT || strpbrk(module, ":$"))
        return fail("the loader cannot take %s; move gpud to where that path has at most %d bytes, "
                    "and no ':' or '$'",
                    module, AUDIT_PATH_LIMIT);
    return drop_audit_modules() && add_to_list("LD_AUDIT", module) &&
           ((tunables && strstr(tunables, TLS_TUNABLE "=")) ||
            add_to_list("GLIBC_TUNABLES", TLS_TUNABLE "=" SPARE_TLS));
}

bool environment_choose_context(void) {
    const char *inherited = getenv("GPUD_CONTEXT");
    if (!connection_settings.context && text_is_set(inherited) && !run_is_context_name(inherited))
        connection_settings.context = inherited;
    if (connection_settings.context)
        return true;
    SCOPED_TEXT name = run_name_new_context();
    if (!name)
        return fail("out of memory");
    connection_settings.context = arena_printf("%s", name);
    return true;
}

/* The program may change its directory. */
static const char *absolute_socket(void) {
    const char *socket =
        connection_settings.socket ? connection_settings.socket : getenv("GPUD_SOCKET");
    char path[PATH_MAX];
    if (!socket || *socket == '/' || !realpath(socket, path) ||
        strlen(path) >= sizeof((struct sockaddr_un *)0)->sun_path)
        return socket;
    return arena_printf("%s", path);
}

/* An option of 0 overrides an inherited variable too. */
static bool set_number(const char *option, const char *variable, uint64_t value, const char *unit) {
    return !string_list_contains(&options_given, option) ||
           set(variable, arena_printf("%" PRIu64 "%s", value, unit));
}

bool environment_export_socket(void) {
    return set("GPUD_SOCKET", absolute_socket());
}

bool environment_export_settings(void) {
    const gpud_connect_options *settings = &connection_settings;
    bool names_priority = string_list_contains(&options_given, "--priority");
    /* A run's own context ends with its last connection. A grace there would let one rank's last
     * kernel end the others' work. */
    bool needs_grace = !run_is_context_name(settings->context) && !getenv("GPUD_GRACE");
    return environment_export_socket() && set("GPUD_DEVICE", settings->device) &&
           set("GPUD_CONTEXT", settings->context) &&
           set("GPUD_PRIORITY",
               names_priority ? connection_priority_name(settings->priority) : NULL) &&
           set("GPUD_GRACE",
               needs_grace ? arena_printf("%" PRIu64 "us", settings->grace_microseconds) : NULL) &&
           set_number("--weight", "GPUD_WEIGHT", settings->weight, "") &&
           set_number("--reserve", "GPUD_RESERVE", settings->reserve_units, "") &&
           set_number("--memory-limit", "GPUD_MEMORY_LIMIT", settings->memory_limit, "") &&
           set_number("--timeout", "GPUD_TIMEOUT", settings->kernel_timeout_microseconds, "us") &&
           set_number("--isolate", "GPUD_ISOLATE", 1, "") &&
           set_number("--check", "GPUD_CHECK", 1, "");
}
