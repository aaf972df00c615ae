/* Decides whether a hello is let in, to which context, and on what settings. */
#pragma once

#include "daemon/supervisor/core/handover.h"

/* Fills in the handover's key, name and settings. `opened_node` is from device_access_take(). */
bool admission_decide(const struct identity *identity, struct user *user,
                      const struct hello_params *hello, dev_t opened_node,
                      struct handover *handover, struct error *error);

/* Whether the policy lets that user connect and, unless `key` is NULL, into that context. */
bool admission_check(struct supervisor *supervisor, const struct context_key *key,
                     const struct identity *identity, struct error *error);
/* Sets those of the settings that follow from the policy. */
void admission_update_settings(const struct context_key *key, const struct user *user,
                               struct requested_settings requested, wire_client_settings *settings);
/* The definition for a group's context that exists already. */
const struct shared_context *admission_find_group(struct supervisor *supervisor, const char *name,
                                                  gid_t group, struct error *error);
/* The policy is new. */
void admission_reload(struct supervisor *supervisor);
