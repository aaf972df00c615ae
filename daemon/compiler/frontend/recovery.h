/* Keeps errors in code that never runs from failing a whole program.
 *
 * Host code may call what only its own compiler declares. So the declaration around an error is
 * overwritten with spaces. A function with a sound head keeps that, and its body becomes a call of
 * RECOVERY_STUB, which nothing defines: a kernel that reaches it cannot be built.
 *
 * removal.h keeps what goes from changing the meaning of device code. What clang cannot read as
 * a declaration at all stays an error, since its effect on device code is unknown. */
#pragma once

#include "daemon/compiler/frontend/parser.h"

#define RECOVERY_STUB "__gpud_has_errors"

enum recovery_scope {
    RECOVER_HOST_CODE,
    RECOVER_DEVICE_FUNCTIONS, /* their bodies too */
    RECOVER_KERNELS,          /* and theirs */
};

/* Changes the client's files, and says whether it has. The errors of the declarations that are
 * gone are appended to `notes`, since they explain a later use. */
bool recovery_apply(const struct parser *parser, enum recovery_scope scope, bool *changed,
                    struct bytes *notes, struct error *error);
