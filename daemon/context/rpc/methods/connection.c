/* Methods about the connection itself. */
#include "daemon/context/rpc/handlers.h"

#include "daemon/context/rpc/fence.h"
#include "daemon/ipc/api.h"

HANDLER(hello) {
    wire_welcome welcome;
    if (call->connection->greeted)
        return fail(error, STATUS_INVALID_ARGUMENT, "this connection is open already");
    if (!api_welcome(params, &welcome, error))
        return false;
    call->connection->greeted = true;
    call->session->checked = params->check;
    call->session->pool->is_checked = params->check;
    const struct context *context = call->session->context;
    call->session->takes_runtime_output =
        context->isolated || (params->runtime_output && !context->has_many_users);
    welcome.device = call->session->context->device.id;
    welcome.token = call->session->context->token;
    welcome.pid = (uint64_t)getpid();
    welcome.offers_recovery = true;
    welcome.needs_pid = call->session->sched.pid == 0;
    return call_reply(call, &welcome);
}

HANDLER(set_pid) {
    if (params->pid > INT32_MAX)
        return fail(error, STATUS_OUT_OF_RANGE, "a pid is at most %d", INT32_MAX);
    if (call->session->sched.pid == 0)
        call->session->sched.pid = (pid_t)params->pid;
    return true;
}

HANDLER(allow_recovery) {
    (void)params, (void)error;
    call->connection->allows_recovery = true;
    return true;
}

HANDLER(recover) {
    (void)params;
    /* What it has in the device goes on until this process ends. */
    if (call->session->sched.interruption && session_is_in_device(call->session))
        return call_repeat(call);
    bool was_interrupted = call->session->sched.interruption != NULL;
    wire_interruption report;
    if (!session_recover(call->session, &report, call->zone, error))
        return false;
    if (was_interrupted)
        fences_pass_all(call->connection);
    return call_reply(call, &report);
}

HANDLER(goodbye) {
    (void)params, (void)error;
    call->connection->said_goodbye = true;
    return true;
}

HANDLER(api_info) {
    (void)params;
    wire_api api;
    return api_describe(&api, call->zone, error) && call_reply(call, &api);
}

HANDLER(device_info) {
    (void)params;
    wire_device device;
    return session_describe_device(call->session, &device, error) && call_reply(call, &device);
}

HANDLER(attach_ring) {
    (void)params;
    struct channel *channel = &call->connection->channel;
    if (!channel_attach_ring(channel, &call->session->context->host_heap, error))
        return false;
    if (call_reply_with_descriptor(call, &(wire_uint){RING_CAPACITY}, channel->shared->fd, error))
        return true;
    host_memory_release(channel->shared);
    channel->shared = NULL;
    return false;
}
