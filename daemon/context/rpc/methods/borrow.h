/* Calls for a name that is not published in this context. The supervisor knows where else it is. */
#pragma once

#include "daemon/context/rpc/call.h"

/* Opens the buffer from the context that has it; see session/loan.h. */
bool borrow(struct call *call, uint64_t id, const char *name, struct error *error);
/* Fails, and says where the name is. */
bool refuse_missing(struct call *call, const char *name, struct error *error);
