/* Decides whether a hello is let in, to which context, and on what terms. */
#pragma once

#include "daemon/supervisor/contexts.h"

/* Fills in the handover's key, name and terms. */
bool admission_decide(const struct identity *identity, struct user *user,
                      const struct hello_params *hello, struct handover *handover,
                      struct error *error);

/* Reads who is at the other end of a socket. The caller frees `groups`. */
bool identity_of_peer(int fd, struct identity *identity, struct error *error);
