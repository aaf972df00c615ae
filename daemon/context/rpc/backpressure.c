#include "daemon/context/rpc/backpressure.h"

#include <inttypes.h>

#define QUEUED_SIZE_LIMIT (128 * MIB)
#define BACKLOG_LIMIT (96 * MIB)
#define SLOW_CALL_LIMIT 64
#define DESCRIPTOR_LIMIT 16
/* From here its reads wait, which keeps a well-behaved client below the limit. */
#define BACKLOG_FOR_READS (64 * MIB)
/* Queued work is charged in steps, so that a launch does not touch the quota table. */
#define CHARGE_STEP (64 * KIB)

void backpressure_note_backlog(struct connection *connection) {
    struct sched_client *sched = &connection->session.sched;
    bool backlogged =
        !connection->session.closed && channel_backlog(&connection->channel) > BACKLOG_FOR_READS;
    if (sched->backlogged && !backlogged)
        scheduler_wake_held(sched->scheduler);
    sched->backlogged = backlogged;
}

/* Whether the client should wait for its own work to lighten its user's queue. */
static bool is_over_quota(struct connection *connection) {
    size_t draining = connection->session.sched.work.size + channel_backlog(&connection->channel);
    size_t unread = bytes_size(&channel_reader(&connection->channel)->bytes);
    size_t stuck = unread + connection->waits_size;
    uint64_t amount = (draining + stuck) / CHARGE_STEP * CHARGE_STEP;
    if (amount != connection->queued.amount)
        charge_adjust(&connection->queued, amount);
    if (amount == 0)
        return false;

    const struct account *account = connection->session.account;
    uint64_t limit = account_limit(account, RESOURCE_QUEUED_WORK);
    uint64_t total = account_total(account, RESOURCE_QUEUED_WORK);
    /* Half a message and a parked wait never drain, so nothing but a refusal bounds them. One
     * message of any size is always taken. */
    if ((total - MIN(unread, total)) / 2 > limit && stuck > MIB)
        error_set(&connection->channel.error, STATUS_OVER_LIMIT,
                  "this user has a quota of %" PRIu64
                  " bytes of queued work (queued_work), and holds %" PRIu64,
                  limit, total);
    return total > limit && draining >= CHARGE_STEP;
}

bool backpressure_update(struct connection *connection) {
    backpressure_note_backlog(connection);
    connection->congested = is_over_quota(connection) ||
                            connection->session.sched.work.size > QUEUED_SIZE_LIMIT ||
                            channel_backlog(&connection->channel) > BACKLOG_LIMIT ||
                            connection->slow_calls + connection->repeat_count >= SLOW_CALL_LIMIT ||
                            connection->channel.socket.descriptor_count >= DESCRIPTOR_LIMIT;
    return connection->congested;
}
