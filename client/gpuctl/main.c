/* gpuctl, the command line of gpud. It uses nothing of the project but gpud.h and util/.
 *
 * A run parses the command line, calls one command and prints its failure, if it has one. Commands
 * and options are rows of tables, from which the parser, --help, the man page and completion all
 * work. Each directory is a library that may include only those listed below it:
 *
 *   commands/  a file for each command, and the table of them
 *   run/       the daemon and the environment for a whole HIP program
 *   conv/      MIOpenDriver's flags, and a convolution with its reference
 *   launch/    from a kernel's arguments to buffers on the device, and back to results
 *   formats/   arrays in files
 *   common/    memory, failures, options, output, and the connection to the daemon */
#include "command_line.h"
#include "common/failure.h"
#include "common/json_output.h"
#include "common/output.h"
#include "common/suggest.h"
#include "complete.h"
#include "help.h"
#include "manual.h"

#include <string.h>

static void show(const char *key, const char *json_text, const char *plain_text) {
    if (json_output_enabled)
        json_output_add(key, json_from_text(json_text));
    else
        fputs(plain_text, stdout);
}

static bool check_action(const struct command *command, const char *word) {
    struct string_list actions = command_actions(command);
    return actions.count == 0 || string_list_contains(&actions, word) ||
           fail_usage("%s has no action '%s'%s", command->name, word,
                      suggest_or_list(word, &actions, "it has"));
}

static bool run(const struct command *command, const struct string_list *operands) {
    if (!command) {
        struct string_list names = command_names();
        return fail_usage("a command is missing; the commands are %s",
                          string_list_join(&names, ", "));
    }
    if (operands->count < command->min_operands)
        return fail_usage("%s needs %s", command->name, command->operands);
    if (operands->count > command->max_operands)
        return fail_usage("%s does not expect '%s'", command->name,
                          operands->items[command->max_operands]);
    return (operands->count == 0 || check_action(command, operands->items[0])) &&
           command->run(operands);
}

static void dispatch(const struct command_line *line) {
    if (line->wants_help) {
        const char *text = help_text(line->command);
        show("help", text, text);
    } else if (line->wants_version) {
        show("version", GPUD_RELEASE, "gpuctl " GPUD_RELEASE "\n");
    } else {
        run(line->command, &line->operands);
    }
}

/* What the shells' scripts and the build ask for. */
static bool run_internal_option(char *const *args) {
    if (strcmp(args[0], "--complete") == 0)
        complete(args + 1);
    else if (strcmp(args[0], "--man") == 0)
        manual_print();
    else
        return false;
    return true;
}

int main(int argc, char **argv) {
    output_prepare();
    if (argc > 1 && run_internal_option(argv + 1))
        return output_flush() ? EXIT_DONE : EXIT_FAILED;
    const struct failure *failure = failure_get();
    const struct command_line *line = command_line_parse(argv + (argc > 0));
    if (!failure->message)
        dispatch(line);
    if (json_output_enabled)
        json_output_finish();
    output_flush();

    if (failure->message)
        output_failure(failure->message);
    if (failure->message && failure->exit_status == EXIT_USAGE)
        output_note("See 'gpuctl %s--help'.",
                    line->command ? arena_printf("%s ", line->command->name) : "");
    return (int)failure->exit_status;
}
