/* What the daemon said of each module as it loaded it, kept for gpud_module_describe(). */
#pragma once

#include "client/lib/connection.h"

/* Calls a method that makes a module. `headers` are the files that were read for it. */
bool module_create(gpud_connection *connection, struct call call, const char *const *headers,
                   size_t header_count, gpud_module *created, struct error *error);

void modules_clear(void **modules);
