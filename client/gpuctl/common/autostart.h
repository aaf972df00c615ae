/* Starts a daemon for this user when none answers and the system has no service. */
#pragma once

#include <gpud.h>
#include <stdbool.h>

/* The path of one of the project's programs, built or installed; else its bare name, for PATH. */
const char *own_program_find(const char *name);

/* A library call that needs a daemon. */
typedef gpud_status daemon_attempt(const gpud_connect_options *options, void *result);

/* Whether an attempt that ends so has found no daemon, or one that is leaving. */
bool autostart_is_needed(gpud_status status);

/* Repeats the attempt until a daemon answers it. A socket in the options must lie beside the user's
 * own, and end in ".sock". */
bool autostart_connect(daemon_attempt *attempt, const gpud_connect_options *options, void *result);
