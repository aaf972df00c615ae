/* A client shows that it may use a GPU by passing a descriptor of its node. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Takes `fd`. Returns the number of the character device that it has open to read and write, or
 * else 0. */
dev_t device_access_take(int fd);
/* Whether that is the device whose node is at `path`, which may be NULL. */
bool device_access_is_to(dev_t opened, const char *path);
