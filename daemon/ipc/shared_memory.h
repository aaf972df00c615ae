/* Memory that processes share through a descriptor. */
#pragma once

#include "util/error.h"

/* Zeros that nobody can resize, since touching a shrunk mapping is a SIGBUS. Returns the mapping,
 * or NULL. */
void *shared_memory_create(size_t size, int *fd, struct error *error);
/* Closes `fd`. */
void *shared_memory_map(int fd, size_t size, struct error *error);
/* Returns another descriptor, through which the memory cannot be written; or -1. A seal would keep
 * this process's successor from writing too. */
int shared_memory_open_read_only(int fd, struct error *error);
