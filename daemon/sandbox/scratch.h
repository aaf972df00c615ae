/* The private temporary folder of a child that may open an AMD GPU: ROCm builds its own copy and
 * fill kernels at run time, through files. */
#pragma once

#include <sys/types.h>

/* Makes it this process's TMPDIR. Returns a path to free, or NULL where none is needed or made. */
char *scratch_create(void);
/* For the supervisor, once the child has ended. */
void scratch_remove(pid_t child);
