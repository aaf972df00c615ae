#pragma once

#include "commands/command.h"

/* Made from the command and option tables. NULL stands for gpuctl as a whole. */
const char *help_text(const struct command *command);
