/* A file that a client is filling with code, to be loaded from there. */
#pragma once

#include "daemon/context/session/module.h"

extern const struct object_type code_file_type;

/* Makes `id` a new file, and returns its descriptor, which stays the file's; or -1. */
int code_file_add(struct session *session, uint64_t id, uint64_t size, struct error *error);
/* Gives the file to `module` too. */
bool code_file_open(struct session *session, uint64_t id, struct module *module,
                    struct error *error);
/* Ends `id`, if that is a code file. It lasts until its load is answered, since a successor may
 * have to begin that again. */
void code_file_end(struct session *session, uint64_t id);
