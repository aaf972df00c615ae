/* The environment that a run's program and its children get. */
#pragma once

#include <stdbool.h>

/* Makes the loader take gpud's HIP libraries. */
bool environment_redirect_hip(void);

/* Sets the run's context in `connection_settings`, unless the user has named one. */
bool environment_choose_context(void);

/* Passes `connection_settings` on, in the variables that libgpud reads. */
bool environment_export_settings(void);
/* Only its socket. */
bool environment_export_socket(void);
