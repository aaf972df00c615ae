/* A process that has the daemon replace its contexts, again and again, while the suite runs. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns -1 on an error. */
pid_t replacer_start(void);
/* Returns whether it has done its work. */
bool replacer_stop(pid_t replacer);
