/* Ends a child and all that it has started when the supervisor dies. The kernel's own signal for a
 * parent's death is not inherited, so it would leave a compiler's programs running.
 *
 * The supervisor alone holds the writing end of a pipe. The child has the kernel answer that end's
 * closing with SIGKILL to its process group. A context's end can be handed to the next supervisor.
 */
#pragma once

#include "util/error.h"

/* Where a child finds its end. */
#define PARENT_DEATH_FD 4

/* In the supervisor. Returns the child's end, or -1. */
int parent_death_pipe(int *kept, struct error *error);
/* In the child, before it starts anything. */
bool parent_death_arm(struct error *error);
