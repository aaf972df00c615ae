/* Published buffers as references and as the destinations of results. */
#pragma once

#include "launch/data.h"

/* Persistent, and labelled as that array. */
gpud_status shared_buffer_publish(gpud_connection *connection, gpud_buffer buffer, const char *name,
                                  const struct array *array, uint64_t flags);

/* Fails as wrong usage. */
bool shared_buffer_check_name(const char *name);

/* It holds the type that its label names, or else `type`. */
bool shared_buffer_open_reference(struct data *data, const char *name, gpud_type type,
                                  struct reader **reader);

struct shared_destination {
    const char *name;
    gpud_connection *connection;
    gpud_buffer buffer; /* 0 while the name is free */
    bool is_new;
};

/* A buffer that has the name already must fit the array, since it is overwritten in place: its
 * holders then see the result, and nobody loses a name. */
bool shared_destination_plan(struct shared_destination *destination, struct data *data,
                             const struct array *array);

/* Makes and fills a new buffer, which nobody sees yet. */
bool shared_destination_prepare(struct shared_destination *destination, struct reader *result);

/* Publishes that, or overwrites the old one. */
bool shared_destination_commit(const struct shared_destination *destination, struct reader *result);
