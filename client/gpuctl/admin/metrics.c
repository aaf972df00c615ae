#include "commands/command.h"
#include "common/failure.h"
#include "common/report.h"
#include "common/staged_file.h"
#include "connection.h"

#include <string.h>

static const char *path;

static const struct option metrics_options[] = {
    {"--output", "FILE", "replace this file in one step, as a textfile collector needs",
     option_take_text, &path},
    {0}};

static bool save(const char *text) {
    struct staged_file *file;
    FILE *stream;
    if (!staged_file_plan(path, &file) || !staged_file_open(file, &stream))
        return false;
    fputs(text, stream);
    return staged_file_close(file) && staged_files_commit();
}

static bool run(const struct words *operands) {
    (void)operands;
    SCOPED_INFO(gpud_metrics_info, metrics);
    if (!succeeds(gpud_daemon_metrics(&connection_settings, &metrics)))
        return false;
    bool to_file = path && strcmp(path, "-") != 0;
    if (report_wanted)
        report_add("metrics", report_text(metrics->text));
    else if (!to_file)
        fputs(metrics->text, stdout);
    return !to_file || save(metrics->text);
}

const struct command command_metrics = {
    .name = "metrics",
    .operands = "",
    .summary = "Print the daemon's figures for Prometheus",
    .details = "Only an admin gets other users' series.\n",
    .options = (const struct option *const[]){metrics_options, NULL},
    .run = run,
};
