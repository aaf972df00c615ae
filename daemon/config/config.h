/* What configuration files say, checked and with names resolved. Zeroed, it is empty. */
#pragma once

#include "daemon/config/keys.h"

#include <sys/types.h>

struct setting {
    bool is_set;
    struct value value;
    struct value *items; /* of a list */
    size_t item_count;
};

struct section {
    struct section *next; /* of the same kind */
    uid_t uid;            /* of a [user NAME] */
    char *name;           /* of a [context NAME] */
    unsigned line;        /* where it was last opened */
    struct setting settings[KEY_COUNT];
};

struct config {
    struct section daemon, all_users;
    struct section *users, *contexts;
};

/* Adds a file's text to `config`; where they disagree, the later line wins. `path` is for errors,
 * after which `config` is only good for clearing. */
bool config_parse(struct config *config, const char *path, const char *text, size_t size,
                  struct error *error);
void config_clear(struct config *config);

/* NULL if there is no such section. */
struct section *config_find_user(const struct config *config, uid_t uid);
struct section *config_find_context(const struct config *config, const char *name);

/* An empty text empties a list, and gives any other key its default back. */
bool section_assign(struct section *section, enum key_id id, const char *text, struct error *error);
/* The key's default if it is not set, and 0 if it has none. */
struct value section_value(const struct section *section, enum key_id id);
