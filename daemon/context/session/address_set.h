/* A kernel in a graph may follow any address that its client had, so the graph keeps all those
 * buffers alive. To list them in each graph would cost buffers times graphs. Instead a client's
 * addresses are numbered as it takes them, and a set only remembers how many there were. A buffer
 * that is freed goes to the newest set that covers it, and passes to the one before when that ends.
 */
#pragma once

#include "daemon/context/session/handle_table.h"

void address_note_taken(struct handle_table *table, uint64_t buffer_id);
/* Adds a hold on every buffer whose address the client has now. */
bool address_set_hold(struct handle_table *table, struct ref_set *refs, struct error *error);
/* For a handle whose id has ended. If this is true, `handle_release` is called later. */
bool address_sets_take(struct handle_table *table, struct handle *handle);

struct session;
void address_sets_snapshot(struct snapshot *snapshot, struct session *session);
