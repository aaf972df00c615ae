/* Runs each compile in a process of its own, a few at a time. */
#pragma once

#include "daemon/common/peer.h"
#include "daemon/supervisor/users.h"

/* `program` is NULL on an error. */
typedef void compile_answer(void *requester, uint32_t id, const wire_program *program,
                            const struct error *error);

void compiles_start(const wire_source *source, struct user *user, compile_answer *answer,
                    void *requester, uint32_t id);
/* The requester has gone, and gets no answer. */
void compiles_cancel(const void *requester);
