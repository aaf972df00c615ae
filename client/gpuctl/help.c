#include "help.h"

#include "command_line.h"

static const char *add_row(const char *text, const char *name, const char *description) {
    return text_format("%s  %-19s %s\n", text, name, description);
}

static const char *add_options(const char *text, const char *title,
                               const struct option *const *tables) {
    text = text_format("%s\n%s:\n", text, title);
    for (; *tables; tables++)
        for (const struct option *option = *tables; option->name; option++) {
            const char *value = option->value_name ? option->value_name : "";
            if (option->help)
                text = add_row(text, text_format("%s %s", option->name, value), option->help);
        }
    return text;
}

static const char *overview(void) {
    const char *text = "Usage: gpuctl COMMAND [OPTION]...\n"
                       "Run HIP kernels through the gpud daemon.\n\nCommands:\n";
    for (size_t i = 0; commands[i]; i++)
        if (commands[i]->summary)
            text = add_row(text, commands[i]->name, commands[i]->summary);
    return text_format("%s\n'gpuctl COMMAND --help' explains a command.\n"
                       "Exit status: 0 done, 1 failed, 2 wrong usage.\n",
                       add_options(text, "Common options", command_line_common_options(NULL)));
}

const char *help_text(const struct command *command) {
    if (!command)
        return overview();
    const char *text = text_format("Usage: gpuctl %s %s%s[OPTION]...\n%s", command->name,
                                   command->operands, *command->operands ? " " : "",
                                   command->summary ? text_format("%s.\n", command->summary) : "");
    if (command->options)
        text = add_options(text, "Options", command->options);
    text = add_options(text, "Common options", command_line_common_options(command));
    return command->details ? text_format("%s\n%s", text, command->details) : text;
}
