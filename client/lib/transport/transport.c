#include "client/lib/transport/transport.h"

#include "client/lib/transport/device_access.h"
#include "proto/codec.h"
#include "util/clock.h"
#include "util/text.h"

#include <sys/socket.h>

/* The answer only improves an error message, so a stopped supervisor must not hold that up long. */
#define EXIT_REASON_TIMEOUT (5 * SECOND)
/* gpud.h promises this bound for gpud_disconnect(). */
#define GOODBYE_TIMEOUT (30 * SECOND)
/* Enough to offer a device node, and to get past a context that is just ending. */
#define HELLO_RETRIES 3

/* A context that ends cannot say why, but the supervisor knows. */
static void ask_exit_reason(struct channel *channel, struct error *reason) {
    struct transport *transport = CONTAINER_OF(channel, struct transport, channel);
    SCOPED_ERROR(ignored);
    wire_text answer = NULL;
    struct context_fate_params params = {transport->welcome.token};
    SCOPED_ZONE(zone);
    struct call call = {method_context_fate(), &params, .result = &answer, .zone = zone};

    CLEANUP(channel_close) struct channel control;
    bool opened = channel_open(&control, &ignored);
    control.deadline = clock_now() + EXIT_REASON_TIMEOUT;
    if (zone && opened && connect_endpoint(&control, &transport->endpoint, &ignored) &&
        connect_hello(&control, (struct hello_params){.control = true}, NULL, &ignored) &&
        channel_call(&control, call, &ignored) && text_is_set(answer))
        error_set(reason, STATUS_CONTEXT_LOST, "%s", answer);
}

static bool connect_route(struct transport *transport, const struct route *route,
                          struct error *error) {
    if (!route->endpoint)
        return connect_find(&transport->channel, route->socket, &transport->endpoint, error);
    transport->endpoint = *route->endpoint;
    return connect_endpoint(&transport->channel, route->endpoint, error);
}

/* On a new socket, with the descriptor of the device's node, or -1. */
static bool say_hello_again(struct transport *transport, const struct hello_params *hello, int node,
                            struct error *error) {
    struct channel *channel = &transport->channel;
    error_clear(error);
    channel_close(channel);
    if (!channel_open(channel, error) || !connect_endpoint(channel, &transport->endpoint, error))
        return false;
    channel->attachment = node;
    return connect_hello(channel, *hello, &transport->welcome, error);
}

static bool say_hello(struct transport *transport, const struct hello_params *hello,
                      struct error *error) {
    bool ok = connect_hello(&transport->channel, *hello, &transport->welcome, error);
    SCOPED_FD node = -1;
    for (int retries = 0; !ok && retries < HELLO_RETRIES; retries++) {
        /* The admin may demand proof of device access. Most do not, so it follows a refusal. */
        bool offers_node = error->status == STATUS_DENIED && node < 0 &&
                           (node = device_access_open(&transport->endpoint, hello->device)) >= 0;
        /* A context can end after it has accepted a client and before it has said so. */
        if (!offers_node && error->status != STATUS_DISCONNECTED)
            break;
        ok = say_hello_again(transport, hello, node, error);
    }
    return ok;
}

bool transport_open(struct transport *transport, const struct route *route, struct error *error) {
    struct channel *channel = &transport->channel;
    late_waits_init(&transport->late_waits, channel);
    if (!channel_open(channel, error) || !connect_route(transport, route, error) ||
        !say_hello(transport, &route->hello, error))
        return false;
    channel->explain_end = ask_exit_reason;
    if (route->can_recover && transport->welcome.offers_recovery &&
        !channel_call(channel, (struct call){method_allow_recovery()}, error))
        return false;
    if (route->uses_ring &&
        !(fences_map(&transport->fences, channel, error) && channel_attach_ring(channel, error)))
        return false;
    channel->deadline = 0;
    return true;
}

void transport_close(struct transport *transport) {
    channel_close(&transport->channel);
    if (!transport->channel.forked)
        fences_unmap(&transport->fences);
    if (!transport->channel.torn)
        late_waits_clear(&transport->late_waits);
}

/* The reply shows that the daemon has read all the work that came before. */
void transport_say_goodbye(struct transport *transport) {
    SCOPED_ERROR(ignored);
    transport->channel.deadline = clock_now() + GOODBYE_TIMEOUT;
    transport->channel.explain_end = NULL;
    channel_call(&transport->channel, (struct call){method_goodbye(), &(struct goodbye_params){0}},
                 &ignored);
}

static bool has_failed(const void *channel) {
    return ((const struct channel *)channel)->failed;
}

void transport_hang_up(struct transport *transport) {
    struct channel *channel = &transport->channel;
    channel->explain_end = NULL;
    if (shutdown(channel->socket, SHUT_WR) == 0)
        channel_sleep_until(channel, (struct condition){has_failed, channel},
                            clock_now() + GOODBYE_TIMEOUT);
}

struct recovery {
    wire_interruption report; /* first, since the call points to it */
    struct transport *transport;
};

/* Under the state lock, so that a later interruption is not forgotten too. */
static bool on_recovered(const struct call *call, struct error *error) {
    (void)error;
    struct recovery *recovery = call->result;
    recovery->transport->channel.is_interrupted = false;
    if (*recovery->report.reason)
        late_waits_forget_errors(&recovery->transport->late_waits);
    return true;
}

bool transport_recover(struct transport *transport, wire_interruption *report, msgpack_zone *zone,
                       struct error *error) {
    struct recovery recovery = {.transport = transport};
    struct call call = {method_recover(), .result = &recovery, .zone = zone,
                        .on_result = on_recovered};
    if (!channel_call(&transport->channel, call, error))
        return false;
    *report = recovery.report;
    return true;
}

bool transport_wait_stream(struct transport *transport, uint64_t stream, struct error *error) {
    struct channel *channel = &transport->channel;
    bool settled = false;
    /* A fence could overtake the answer to a wait that was abandoned. */
    if (transport->late_waits.count == 0 &&
        !fences_wait(&transport->fences, channel, stream, &settled, error))
        return false;
    if (!settled) {
        struct stream_wait_params params = {stream};
        /* After a fault, only the context's next process would answer. */
        if (channel->rings && ring_has_input(&channel->ring))
            channel_drain(channel);
        return channel_check_interruption(channel, error) &&
               channel_call(channel, (struct call){method_stream_wait(), &params}, error) &&
               late_waits_check(&transport->late_waits, stream, error);
    }
    /* The daemon publishes a stream's downloads and output before its fence. */
    if (transport->pending_downloads > 0 || ring_has_input(&channel->ring))
        channel_drain(channel);
    return channel_check(channel, error);
}
