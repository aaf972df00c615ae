/* A connection that is with the supervisor: until its hello is read and it is handed to a context,
 * or for good if it is a control connection. */
#pragma once

/* Takes `fd`. */
void visitor_accept(int fd);
void visitors_close(void);
