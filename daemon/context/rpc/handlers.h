/* A handler for each method that a context serves. It gets validated parameters. If it succeeds
 * without answering, the reply is nil; if it fails, the error is prefixed with the method's name.
 */
#pragma once

#include "daemon/context/rpc/call.h"

#define HANDLER(name)                                                                              \
    bool handle_##name(struct call *call, const struct name##_params *params, struct error *error)

/* Picks the methods of the roles that a context serves. */
#define SERVED_ANY(X, name) X(name)
#define SERVED_DEVICE(X, name) X(name)
#define SERVED_STREAM(X, name) X(name)
#define SERVED_CONTROL(X, name)
#define SERVED_CLIENT(X, name)

#define DECLARE_HANDLER(name) HANDLER(name);
#define RECORD(name, description, fields)
#define METHOD(name, role, result, description, fields) SERVED_##role(DECLARE_HANDLER, name)
#include "proto/protocol.def"
#undef RECORD
#undef METHOD
