/* HIP's rule for the default stream: it and a client's ordinary streams each wait for the other's
 * earlier work. */
#pragma once

#include "daemon/context/sched/stream.h"

/* Call before queueing work on a stream, and after it. */
bool order_before_work(struct stream *stream, struct error *error);
void order_after_work(struct stream *stream);
/* Both, around `stream_push`. Takes `op`, even when it fails. */
bool order_push(struct stream *stream, struct op *op, struct error *error);

/* Call before waiting on a stream: a wait on the default stream covers the ordinary ones. */
bool order_before_wait(struct stream *stream, struct error *error);
