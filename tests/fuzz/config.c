/* The configuration: it is refused with one of its lines, or gives values that the daemon can use.
 */
#include "tests/fuzz/fuzz.h"

#include "daemon/supervisor/policy.h"
#include "proto/text.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

#define KNOWN_ID 1000

/* These take the place of the C library's, which may ask a directory server. */

struct passwd *getpwnam(const char *name) {
    static struct passwd user = {.pw_uid = KNOWN_ID};
    return strcmp(name, "ada") == 0 ? &user : NULL;
}

struct group *getgrnam(const char *name) {
    static struct group group = {.gr_gid = KNOWN_ID};
    return strcmp(name, "lab") == 0 ? &group : NULL;
}

static void check_policy(const struct policy *policy) {
    struct limits limits =
        policy_limits(policy, &(struct identity){KNOWN_ID, 1, (gid_t[]){KNOWN_ID}, 1}, 80 * GIB);
    REQUIRE(limits.compiles > 0 && limits.queued_work > 0);
    REQUIRE(limits.weight >= 1 && limits.weight <= 10000);
    const struct daemon_policy *daemon = policy_daemon(policy);
    REQUIRE(daemon->compile_time_us > 0 && daemon->compile_memory > 0);
    REQUIRE(daemon->socket_mode <= 0777);
    const struct shared_context *shared = policy_shared_context(policy, "team");
    REQUIRE(!shared || (shared->weight >= 1 && shared->weight <= 10000));
    REQUIRE(policy_is_admin(policy, &(struct identity){.uid = 0}));
}

static void check_refusal(const char *message, const uint8_t *data, size_t size) {
    static const char lead[] = "gpud.conf:";
    size_t line_count = 1;
    for (size_t i = 0; i < size; i++)
        line_count += data[i] == '\n' || data[i] == '\r';
    REQUIRE(text_starts_with(message, lead));
    size_t line = strtoul(message + strlen(lead), NULL, 10);
    REQUIRE(line >= 1 && line <= line_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED_ERROR(error);
    struct policy *policy = policy_parse("gpud.conf", (const char *)data, size, &error);
    if (policy)
        check_policy(policy);
    else
        check_refusal(error_text(&error), data, size);
    policy_free(policy);
    return 0;
}
