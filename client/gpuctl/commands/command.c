#include "commands/command.h"

#include "common/failure.h"

#include <string.h>

const struct command *const commands[] = {&command_devices, &command_kernels, &command_launch,
                                          &command_compile, &command_buffer,  &command_ps,
                                          &command_kill,    &command_health,  NULL};

const struct command *command_find(const char *name) {
    for (size_t i = 0; commands[i]; i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    failure_set(EXIT_USAGE, "there is no command '%s'", name);
    return NULL;
}
