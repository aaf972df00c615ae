#include "daemon/common/internal.h"

#define SCHEMA_NAME internal
#define SCHEMA_FILE "daemon/common/internal.def"
#include "proto/schema_define.h"
