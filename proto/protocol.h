/* The public protocol, as C structs and tables. */
#pragma once

#define SCHEMA_NAME protocol
#define SCHEMA_FILE "proto/protocol.def"
#include "proto/schema_declare.h"

#define DEFAULT_STREAM 0
