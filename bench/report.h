/* Prints results as a table on standard output, row by row, and collects them in a document. */
#pragma once

#include "bench/run.h"

#include <jansson.h>

/* The rows that there are, without figures. */
void report_list(json_t *document);

void report_begin(json_t *document, const struct run *run);
void report_add(json_t *document, const struct result *result);
