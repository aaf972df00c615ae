#include "proto/protocol.h"

#define SCHEMA_NAME protocol
#define SCHEMA_FILE "proto/protocol.def"
#include "proto/schema_define.h"
