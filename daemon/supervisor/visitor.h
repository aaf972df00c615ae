/* A connection that is with the supervisor: until its hello is read and it is handed to a context,
 * or for good if it is a control connection. */
#pragma once

#include <stdbool.h>

/* Takes `fd`. */
void visitor_accept(int fd);
void visitors_close(void);
/* Closes those that the policy no longer lets in. */
void visitors_revise(void);
/* Whether any that came before the daemon began to stop awaits an answer, or is there at all. */
bool visitors_are_waiting(bool counts_idle);
