/* The one JSON object that --json puts on stdout. It is written as it grows, so that a buffer's
 * values are never held whole; a failure half way closes what is open and adds "error". */
#pragma once

#include <gpud.h>
#include <jansson.h>
#include <stdbool.h>

extern bool report_wanted;

/* Takes over `value`. */
void report_add(const char *key, json_t *value);

/* What follows goes into a nested object or array, until report_close(). */
void report_open_object(const char *key);
void report_open_array(const char *key);
void report_add_element(const char *json_text);
void report_close(void);

/* Adds the failure, if there is one, and ends the object. */
void report_finish(void);

/* These take any bytes, and NULL for null. */
json_t *report_text(const char *text);
json_t *report_count(uint64_t count);
json_t *report_dim3(gpud_dim3 size);
