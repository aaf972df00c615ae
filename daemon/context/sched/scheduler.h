/* Moves operations from the streams' queues into the driver, and finishes them as fences pass.
 *
 * It runs on the loop's thread and never makes a call that can block: only a bounded window of each
 * stream is in the driver, and the rest waits here. */
#pragma once

#include "daemon/context/sched/stream.h"
#include "proto/bytes.h"

/* `on_fault` is told that the device is beyond use, and must not return. */
bool scheduler_init(void (*on_fault)(const char *cause), struct error *error);

/* Returns whether anything happened. */
bool scheduler_run(uint64_t now);
/* For a handler that reports progress: a client may have seen a fence pass before we have. */
void scheduler_catch_up(void);
bool scheduler_has_ready(void);
/* Call before sleeping. Returns whether the device has work, whose end only polling shows. */
bool scheduler_prepare_sleep(void);

/* The stream's first op may be able to go now. */
void scheduler_wake(struct stream *stream);
/* After a failed driver call: ends the context if the device has faulted. */
void scheduler_check_device(const struct stream *stream);

/* While it is held, no stream gets a lane. */
void scheduler_hold(bool held);
/* Whether a stream waits for a lane. Any thread may ask. */
bool scheduler_is_wanted(void);

/* Lists what is in the driver and whose it is. */
void scheduler_describe_flight(struct bytes *text);
