#include "daemon/context/context.h"

#include "daemon/common/log.h"
#include "daemon/context/client.h"
#include "daemon/context/loop.h"
#include "daemon/context/memory/pool.h"
#include "daemon/context/sched/scheduler.h"
#include "daemon/device/device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

struct context context;

static struct fd_queue handed_over;
static bool started;

/* A runtime's exit handlers wait for kernels, which may never end. */
_Noreturn static void leave(int status) {
#ifdef __SANITIZE_ADDRESS__
    if (status == EXIT_SUCCESS)
        __lsan_do_leak_check();
#endif
    fflush(NULL);
    _exit(status);
}

/* After a fault a runtime stays broken for the life of its process. */
static void on_fault(const char *cause) {
    SCOPED_BYTES(reason);
    bytes_printf(&reason, "the device reported a fault: %s", cause);
    scheduler_describe_flight(&reason);
    peer_notify(&context.supervisor, method_fault(), &(struct fault_params){bytes_text(&reason)});
    clients_send_last_output();
    leave(EXIT_FAILURE);
}

void context_client_departed(void) {
    peer_notify(&context.supervisor, method_departed(), &(struct departed_params){0});
}

static bool start(const struct start_params *params, struct error *error) {
    static msgpack_zone zone;
    struct device_spec spec;
    if (!msgpack_zone_init(&zone, KIB))
        return fail_no_memory(error);
    if (!device_spec_parse(params->device, &spec, error))
        return false;
    context.token = params->token;
    context.isolated = params->isolated;
    context.name = zone_text(&zone, params->name, strlen(params->name));
    if (!context.name)
        return fail_no_memory(error);
    output_discard_runtimes();
    worker_init(context.loop, spec.index);
    return device_open(&spec, error) && device_describe(&spec, &context.device, &zone, error) &&
           scheduler_init(on_fault, error) &&
           pool_init(context.loop, context.device.total_memory, error) &&
           loop_init(context.loop, error);
}

static void on_call(struct peer *peer, uint32_t id, const struct method *method,
                    const union internal_params *params) {
    static const wire_nothing nothing;
    SCOPED_ERROR(error);
    if (method == method_start()) {
        started = start(&params->start, &error);
        peer_reply(peer, id, method, started ? &nothing : NULL, &error);
        if (!started)
            leave(EXIT_FAILURE);
    } else if (method == method_adopt()) {
        peer_reply(peer, id, method, &nothing, NULL);
        client_adopt(fd_queue_take(&handed_over), &params->adopt);
    }
}

static void on_end(struct peer *peer, const struct error *error) {
    (void)peer;
    if (error->status != STATUS_DISCONNECTED)
        log_line("context: %s", error_text(error));
    leave(error->status == STATUS_DISCONNECTED ? EXIT_SUCCESS : EXIT_FAILURE);
}

int context_main(void) {
    static const struct peer_handlers handlers = {on_call, on_end};
    /* A core file would hold every client's data, and ROCm aborts on a fault if it may write one.
     */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    SCOPED_ERROR(error);
    context.loop = uv_default_loop();
    if (!context.loop ||
        !peer_open(&context.supervisor, context.loop, PARENT_FD, &handlers, &error)) {
        log_line("context: cannot start its event loop");
        return EXIT_FAILURE;
    }
    context.supervisor.link.received = &handed_over;
    while (!started)
        uv_run(context.loop, UV_RUN_ONCE);
    loop_run(context.loop);
}
