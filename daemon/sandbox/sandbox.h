/* How a child confines itself, before it starts a thread, loads a runtime or looks at a source.
 *
 * Children share the supervisor's uid, so file permissions do not isolate them. Landlock decides
 * which files a child opens (paths.c), and keeps it out of other processes' /proc entries. A
 * seccomp filter refuses what Landlock does not cover in Linux 6.1 (seccomp.c). With its
 * capabilities gone, this holds for root too. What the kernel lacks is left out; any other failure
 * is an error. */
#pragma once

#include "daemon/sandbox/paths.h"

/* For the supervisor, once: closes it to tracing, and logs what will not be in force. */
void sandbox_report(void);

/* For a process that opens a device: a context or a probe. */
bool sandbox_enter_device(struct error *error);
/* A compiler takes both steps, and loads its libraries between them. The second leaves it the files
 * of paths_allow_compiler(). */
bool sandbox_enter_compiler(struct error *error);
bool sandbox_close_compilers_files(const struct compiler_files *needed, struct error *error);
