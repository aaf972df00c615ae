/* The files that each kind of child needs. `folder` is the child's own, or NULL. */
#pragma once

#include "daemon/sandbox/landlock.h"

void places_allow_device(struct landlock *files, const char *folder);
void places_allow_compiler(struct landlock *files, const char *folder, const char *clang_root);
