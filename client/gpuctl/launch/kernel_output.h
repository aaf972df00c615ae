/* What kernels write with printf and assert. */
#pragma once

#include <gpud.h>
#include <stdbool.h>
#include <stdio.h>

/* To the stream, or into the JSON object. Works after the context is lost, too. */
bool kernel_output_relay(gpud_connection *connection, FILE *stream);
