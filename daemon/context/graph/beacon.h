/* A kernel that writes a fence. As a chain's last node it saves the call that a fence would cost,
 * which counts when many clients keep the loop busy. */
#pragma once

#include "daemon/context/sched/stream.h"

struct launch_op;

/* A launch that writes the next fence of the stream's lane; it lasts until the next call. NULL
 * until the kernel has been wanted often, and then compiled and loaded. */
struct launch_op *beacon_for(const struct stream *stream);
