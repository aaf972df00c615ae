/* The device's time by kernel. */
#pragma once

#include <gpud.h>
#include <stdio.h>

/* Zeroed, it is empty. */
struct summary {
    void *tree; /* of rows, by name */
    struct summary_row *newest;
    size_t count;
    uint64_t nanoseconds;
};

void summary_add(struct summary *summary, const gpud_span *span);
/* A table, or with --json the key "work". */
void summary_show(struct summary *summary, FILE *stream);
