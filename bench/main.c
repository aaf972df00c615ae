/* gpud-bench is the program behind `gpuctl bench`. It measures gpud beside the driver and MPS.
 *
 * It does no GPU work itself. For each benchmark (benchmarks/) it starts worker processes
 * (harness/) and tells them which workload to run (worker/). A worker is gpud-bench-client
 * (client/), which uses the daemon, or gpud-bench-direct (direct/), which opens the device itself
 * or through MPS. Under `gpuctl run`, gpud-bench-direct makes the same calls to gpud's libamdhip64.
 *
 * It prints the table, and after each benchmark writes all results so far as a JSON document to
 * descriptor 3. After a failure, a last document gives the reason in "problem". Wrong usage exits
 * with 2. */
#include "bench/benchmarks/faults.h"
#include "bench/harness/mps.h"
#include "bench/harness/process.h"
#include "bench/harness/server.h"
#include "bench/report.h"
#include "util/bytes.h"
#include "util/clock.h"
#include "util/file.h"

#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define DOCUMENT_FD 3
#define EXIT_USAGE 2
#define DEFAULT_TIMEOUT (30 * SECOND)
#define LONGEST_TIMEOUT (86400 * SECOND)

static const struct effort efforts[] = {
    {
        .name = "full",
        .rounds = ROUND_LIMIT,
        .copy_rounds = 3,
        .direct_starts = 3,
        .process_limit = WORKER_LIMIT,
        .amount_limit = UINT64_MAX,
        .copy_bytes = 256 * MIB,
        .matrix_order = 4096,
        .growth_divisor = 1,
        .warm_up = 15 * MILLISECOND,
        .duration = 70 * MILLISECOND,
        .settling = SECOND,
        .contention = SECOND,
        .stall_watch = 6 * SECOND,
        .long_job = 300 * MILLISECOND,
        .faults = FAULT_LIMIT,
        .neighbour_faults = NEIGHBOUR_FAULTS,
        .restarts = 5,
        .fault_interval = 2 * SECOND,
        .held_bytes = 16 * GIB,
    },
    {
        .name = "quick",
        .rounds = 3,
        .copy_rounds = 1,
        .direct_starts = 1,
        .process_limit = WORKER_LIMIT,
        .amount_limit = UINT64_MAX,
        .copy_bytes = 256 * MIB,
        .matrix_order = 4096,
        .growth_divisor = 1,
        .warm_up = 10 * MILLISECOND,
        .duration = 30 * MILLISECOND,
        .settling = SECOND,
        .contention = 400 * MILLISECOND,
        .stall_watch = 2 * SECOND,
        .long_job = 300 * MILLISECOND,
        .faults = 3,
        .neighbour_faults = 3,
        .restarts = 2,
        .fault_interval = 2 * SECOND,
        .held_bytes = 16 * GIB,
    },
    {
        .name = "smoke",
        .rounds = 1,
        .copy_rounds = 1,
        .direct_starts = 1,
        .process_limit = 2,
        .amount_limit = 20,
        .copy_bytes = 4 * MIB,
        .matrix_order = 32,
        .growth_divisor = 100,
        .warm_up = 5 * MILLISECOND,
        .duration = 20 * MILLISECOND,
        .settling = 10 * MILLISECOND,
        .contention = 40 * MILLISECOND,
        .stall_watch = 100 * MILLISECOND,
        .long_job = 10 * MILLISECOND,
        .faults = 4,
        .neighbour_faults = 2,
        .restarts = 1,
        .fault_interval = 10 * MILLISECOND,
        .held_bytes = 16 * MIB,
    },
};

struct request {
    const char *only, *effort, *gpuctl;
    bool list, mps;
    double timeout_microseconds;
    struct server_choice server;
};

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static bool choose_benchmarks(const struct request *request, struct run *run, struct error *error) {
    for (const char *name = request->only;; name++) {
        size_t length = strcspn(name, ",");
        uint64_t named = 0;
        for (size_t i = 0; i < benchmark_count; i++) {
            if (!is_word(name, length, benchmarks[i].name) &&
                !is_word(name, length, benchmark_set(&benchmarks[i])))
                continue;
            if (benchmarks[i].flags & BENCHMARK_DISTURBS && !request->server.program)
                return fail(error, STATUS_INVALID_ARGUMENT,
                            "'%.*s' hogs the device or makes it fault, so it needs a daemon of its "
                            "own; add --private, on a device that nobody else is using",
                            (int)length, name);
            named |= UINT64_C(1) << i;
        }
        if (!named)
            return fail(error, STATUS_INVALID_ARGUMENT, "there is no row '%.*s'; --list shows them",
                        (int)length, name);
        run->chosen |= named;
        name += length;
        if (!*name)
            return true;
    }
}

static bool check_mps(struct error *error) {
    if (strncmp(server.device->id, "cuda:", strlen("cuda:")) != 0)
        return fail(error, STATUS_UNSUPPORTED,
                    "MPS is NVIDIA's, and the device is %s; leave --mps out", server.device->id);
    return mps_is_installed() ||
           fail(error, STATUS_NOT_FOUND, "--mps needs nvidia-cuda-mps-control in PATH");
}

static void publish(const json_t *document) {
    char *text = json_dumps(document, JSON_COMPACT);
    if (text)
        fd_write_all(DOCUMENT_FD, text, strlen(text));
    free(text);
}

static bool measure_benchmarks(struct run *run, json_t *document, struct error *error) {
    if (!run_begin(run))
        return fail(error, STATUS_DEVICE_ERROR, "cannot size the kernels for this device");
    report_begin(document, run);
    SCOPED_BYTES(failed);
    for (struct result result; run_next(run, &result);) {
        report_add(document, &result);
        publish(document);
        for (size_t i = 0; i < result.count; i++)
            if (result.outcomes[i].failed)
                bytes_printf(&failed, "%s%s (%s)", bytes_size(&failed) ? ", " : "",
                             result.benchmark->name, result.outcomes[i].variant.name);
    }
    if (process_interrupted)
        return fail(error, STATUS_CANCELLED, "the benchmark was interrupted");
    return !bytes_size(&failed) ||
           fail(error, STATUS_DEVICE_ERROR, "these have failed: %s", bytes_text(&failed));
}

static int serve(const struct request *request, json_t *document, struct error *error) {
    if (request->list) {
        report_list(document);
        publish(document);
        return 0;
    }
    static struct run run = {efforts};
    for (size_t i = 0; i < COUNT_OF(efforts); i++)
        if (strcmp(efforts[i].name, request->effort) == 0)
            run.effort = &efforts[i];
    run.with_mps = request->mps;
    run.groups[BACKEND_DROP_IN].gpuctl = request->gpuctl;
    double timeout = request->timeout_microseconds * MICROSECOND;
    run.timeout = timeout > 0 ? (uint64_t)MIN(timeout, (double)LONGEST_TIMEOUT) : DEFAULT_TIMEOUT;
    if (!choose_benchmarks(request, &run, error))
        return EXIT_USAGE;
    if (!server_open(&request->server, error) || (run.with_mps && !check_mps(error)) ||
        !server_compile_kernels(error))
        return 1;
    bool measured = measure_benchmarks(&run, document, error);
    run_end(&run);
    return !measured;
}

static bool parse_options(int argc, char **argv, struct request *request) {
    static const struct option options[] = {
        {"only", required_argument, NULL, 'o'},
        {"effort", required_argument, NULL, 'e'},
        {"list", no_argument, NULL, 'l'},
        {"mps", no_argument, NULL, 'm'},
        {"timeout-microseconds", required_argument, NULL, 't'},
        {"program", required_argument, NULL, 'p'},
        {"gpuctl", required_argument, NULL, 'g'},
        {"socket", required_argument, NULL, 's'},
        {"device", required_argument, NULL, 'd'},
        {"context", required_argument, NULL, 'c'},
        {0},
    };
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        switch (option) {
        case 'o':
            request->only = optarg;
            break;
        case 'e':
            request->effort = optarg;
            break;
        case 'l':
            request->list = true;
            break;
        case 'm':
            request->mps = true;
            break;
        case 't':
            request->timeout_microseconds = strtod(optarg, NULL);
            break;
        case 'p':
            request->server.program = optarg;
            break;
        case 'g':
            request->gpuctl = optarg;
            break;
        case 's':
            request->server.socket = optarg;
            break;
        case 'd':
            request->server.device = optarg;
            break;
        case 'c':
            request->server.context = optarg;
            break;
        default:
            return false;
        }
    return optind == argc && request->only && request->effort && request->gpuctl;
}

int main(int argc, char **argv) {
    struct request request = {0};
    if (!parse_options(argc, argv, &request) || fcntl(DOCUMENT_FD, F_SETFD, FD_CLOEXEC) < 0)
        errx(EXIT_USAGE, "this is a part of 'gpuctl bench'; run that");
    process_prepare();

    SCOPED_ERROR(error);
    json_t *document = json_object();
    int status = serve(&request, document, &error);
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout))) {
        status = !fail(&error, STATUS_SYSTEM_ERROR, "cannot write the table");
    }
    if (status != 0) {
        json_object_set_new(document, "problem", json_string(error_text(&error)));
        publish(document);
    }
    json_decref(document);
    return status;
}
