#include "daemon/conv/search/main.h"

#include "daemon/conv/builtin/builtin.h"
#include "daemon/conv/search/benchmark.h"
#include "daemon/device/device.h"
#include "daemon/ipc/log.h"
#include "daemon/ipc/rpc.h"

#include <stdlib.h>
#include <unistd.h>

struct search {
    struct rpc_peer supervisor;
    struct fd_queue handed_over;
    struct list accounts;
    struct benchmark_device device;
};

static bool equip(struct search *search, const struct equip_params *params, struct error *error) {
    struct device_spec spec;
    uid_t uid = (uid_t)params->uid;
    return account_open(&search->accounts, uid, fd_queue_take(&search->handed_over), params->row,
                        (wire_bytes){0}, error) &&
           device_spec_parse(params->device, &spec, error) && device_open(&spec, error) &&
           builtin_keep(&params->program, error) && builtin_load(error) &&
           benchmark_init(&search->device, spec.backend->kind, account_find(&search->accounts, uid),
                          error);
}

static void on_call(struct rpc_peer *peer, uint32_t id, const struct method *method,
                    const union internal_params *params) {
    struct search *search = CONTAINER_OF(peer, struct search, supervisor);
    SCOPED_ERROR(error);
    if (method == method_equip()) {
        rpc_reply(peer, id, method,
                  equip(search, &params->equip, &error) ? &(wire_nothing){0} : NULL, &error);
    } else if (method == method_measure()) {
        CLEANUP(benchmark_results_clear) struct benchmark_results results = {0};
        bool ok = benchmark_run(&search->device, &results, &params->measure.question, &error);
        wire_findings findings = {
            {results.count, results.items}, results.library_problem.message, results.retry_room};
        rpc_reply(peer, id, method, ok ? &findings : NULL, &error);
    }
}

/* The runtimes' exit handlers have nothing to do that is worth waiting for. */
static void on_end(struct rpc_peer *peer, const struct error *error) {
    (void)peer;
    _exit(error->status == STATUS_DISCONNECTED ? EXIT_SUCCESS : EXIT_FAILURE);
}

int search_main(void) {
    static const struct rpc_handlers handlers = {on_call, on_end};
    struct search search = {.accounts = LIST_INITIALIZER(search.accounts)};
    SCOPED_ERROR(error);
    uv_loop_t *loop = uv_default_loop();
    if (!loop || !rpc_peer_open(&search.supervisor, loop, PARENT_FD, &handlers, &error)) {
        log_line("convolution search: cannot start its event loop");
        return EXIT_FAILURE;
    }
    search.supervisor.socket.received = &search.handed_over;
    return uv_run(loop, UV_RUN_DEFAULT);
}
