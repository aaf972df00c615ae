/* Paths as text; nothing here looks at a disk. Results are in `zone`, and NULL without memory. */
#pragma once

#include "proto/codec.h"

/* `name` as seen from `folder`, which is empty for the working folder. */
char *path_join(msgpack_zone *zone, const char *folder, const char *name);
/* Up to and including the last slash. */
char *path_folder(msgpack_zone *zone, const char *path);
/* Without "//", "." and "folder/..". */
char *path_normalize(msgpack_zone *zone, const char *path);
