#include "bench/benchmarks/benchmark.h"

#include "bench/benchmarks/faults.h"
#include "bench/benchmarks/program.h"
#include "bench/benchmarks/startup.h"
#include "bench/benchmarks/tenancy.h"

/* Chains of kernels before a wait: so many that the wait hardly counts. */
#define MANY 200

/* clang-format off */
#define THREE_WAYS(...)                                                                            \
    {"gpud", BACKEND_GPUD, __VA_ARGS__}, {"socket", BACKEND_SOCKET, __VA_ARGS__},                        \
        {"direct", BACKEND_DIRECT, __VA_ARGS__}
#define BESIDE_MPS(...)                                                                            \
    {"gpud", BACKEND_GPUD, __VA_ARGS__}, {"direct", BACKEND_DIRECT, __VA_ARGS__},                        \
        {"mps", BACKEND_MPS, __VA_ARGS__}
#define DROP_IN(...) {"gpud", BACKEND_DROP_IN, __VA_ARGS__}, {"direct", BACKEND_DIRECT, __VA_ARGS__}
#define LATENCY {METRIC_P50, METRIC_P99, METRIC_CPU}
#define AMID {METRIC_P50, METRIC_P99, METRIC_CPU, METRIC_AMOUNT}
#define THROUGHPUT {METRIC_RATE, METRIC_CPU}
#define BOTH {METRIC_RATE, METRIC_P50, METRIC_P99, METRIC_CPU}
#define BANDWIDTH {METRIC_BANDWIDTH, METRIC_CPU}
#define TENFOLD(workload, processes, count)                                                        \
    {{"few", BACKEND_GPUD, workload, processes, count},                                               \
     {"many", BACKEND_GPUD, workload, processes, UINT64_C(10) * (count)}}
#define LIKE_YIELDING_MPS                                                                          \
    {REACH, METRIC_RATE, "gpud", "mps_yield", AT_LEAST, 0.9},                                      \
    {AIM, METRIC_RATE, "gpud", "mps_yield", AT_LEAST, 1},                                          \
    {REACH, METRIC_P50, "gpud", "mps_yield", AT_MOST, 1.5},                                        \
    {AIM, METRIC_P50, "gpud", "mps_yield", AT_MOST, 1.1}
/* About ten: ten times the data fits the processor's caches less well. */
#define LINEAR {REACH, METRIC_COST, "many", "few", AT_MOST, 15}

const struct benchmark benchmarks[] = {
    {"launch", "launch + wait", 0,
     {THREE_WAYS(WORKLOAD_LAUNCH), {"graph", BACKEND_DIRECT, WORKLOAD_GRAPH_LAUNCH}},
     LATENCY,
     {{REACH, METRIC_P50, "gpud", "direct", AT_MOST, 0.8},
      {AIM, METRIC_P50, "gpud", "direct", AT_MOST, 0.6},
      {REACH, METRIC_P99, "gpud", "direct", AT_MOST, 1.5}}},

    {"sequence", "32 small kernels, repeated with new arguments; one wait at the end", 0,
     {THREE_WAYS(WORKLOAD_SEQUENCE, .amount = MANY),
      {"graph", BACKEND_DIRECT, WORKLOAD_GRAPH, .amount = MANY},
      {"gpud_graph", BACKEND_GPUD, WORKLOAD_GRAPH, .amount = MANY}},
     THROUGHPUT,
     {{REACH, METRIC_RATE, "gpud", "direct", AT_LEAST, 3},
      {REACH, METRIC_RATE, "gpud", "graph", AT_LEAST, 0.8},
      {AIM, METRIC_RATE, "gpud", "graph", AT_LEAST, 1},
      {REACH, METRIC_RATE, "gpud_graph", "graph", AT_LEAST, 0.9},
      {AIM, METRIC_RATE, "gpud_graph", "graph", AT_LEAST, 1}}},

    {"rounds", "32 small kernels, repeated with new arguments; a wait each round", 0,
     {THREE_WAYS(WORKLOAD_SEQUENCE, .amount = 1),
      {"graph", BACKEND_DIRECT, WORKLOAD_GRAPH, .amount = 1}},
     THROUGHPUT,
     {{REACH, METRIC_RATE, "gpud", "direct", AT_LEAST, 2.2},
      {AIM, METRIC_RATE, "gpud", "direct", AT_LEAST, 2.5}}},

    {"shuffle", "small kernels in an order that never repeats", 0,
     {THREE_WAYS(WORKLOAD_SHUFFLE, .amount = MANY)},
     THROUGHPUT,
     {{REACH, METRIC_RATE, "gpud", "direct", AT_LEAST, 0.95},
      {AIM, METRIC_RATE, "gpud", "direct", AT_LEAST, 1}}},

    {"small", "upload 4 KiB, launch, download", 0,
     {THREE_WAYS(WORKLOAD_ROUND_TRIP), {"pinned", BACKEND_DIRECT, WORKLOAD_PINNED_ROUND_TRIP}},
     LATENCY,
     {{REACH, METRIC_P50, "gpud", "direct", AT_MOST, 1},
      {AIM, METRIC_P50, "gpud", "direct", AT_MOST, 0.7}}},

    {"start", "a new process to its first result", 0,
     {THREE_WAYS(.scenario = startup_time),
      {"empty", BACKEND_GPUD, .scenario = startup_time_empty}},
     {METRIC_START},
     {{REACH, METRIC_START, "direct", "gpud", AT_LEAST, 30},
      {AIM, METRIC_START, "direct", "gpud", AT_LEAST, 100}}},

    {"memory", "device memory for each extra client", 0,
     {BESIDE_MPS(.scenario = startup_memory)},
     {METRIC_MEMORY},
     {{REACH, METRIC_MEMORY, "gpud", NULL, AT_MOST, 4},
      {AIM, METRIC_MEMORY, "gpud", NULL, AT_MOST, 1}}},

    {"jobs", "8 processes looping a 50 us job", BENCHMARK_SLOW,
     {THREE_WAYS(WORKLOAD_JOB, 8), {"mps", BACKEND_MPS, WORKLOAD_JOB, 8}},
     BOTH,
     {{REACH, METRIC_RATE, "gpud", "direct", AT_LEAST, 20},
      {REACH, METRIC_RATE, "gpud", "mps", AT_LEAST, 1},
      {AIM, METRIC_RATE, "gpud", "mps", AT_LEAST, 1.03}}},

    /* Not 0, because a vendor's runtime has threads that wake by themselves. */
    {"idle", "8 processes connected and idle", BENCHMARK_SLOW,
     {{"gpud", BACKEND_GPUD, WORKLOAD_IDLE, 8}, {"direct", BACKEND_DIRECT, WORKLOAD_IDLE, 8}},
     {METRIC_CPU},
     {{REACH, METRIC_CPU, "gpud", NULL, AT_MOST, 0.1}}},

    {"jobs32", "32 processes looping a 50 us job", BENCHMARK_SLOW,
     {{"gpud", BACKEND_GPUD, WORKLOAD_JOB, 32},
      {"socket", BACKEND_SOCKET, WORKLOAD_JOB, 32},
      {"mps", BACKEND_MPS, WORKLOAD_JOB, 32},
      {"mps_yield", BACKEND_MPS, WORKLOAD_YIELDING_JOB, 32}},
     BOTH,
     {{REACH, METRIC_RATE, "gpud", "mps", AT_LEAST, 0.9},
      {AIM, METRIC_RATE, "gpud", "mps", AT_LEAST, 1},
      LIKE_YIELDING_MPS}},

    {"mixed32", "32 processes with different kernels and arguments", BENCHMARK_SLOW,
     {{"gpud", BACKEND_GPUD, WORKLOAD_MIXED_JOB, 32},
      {"mps_yield", BACKEND_MPS, WORKLOAD_YIELDING_MIXED_JOB, 32}},
     BOTH,
     {LIKE_YIELDING_MPS}},

    {"paced32", "32 processes with 1,000 jobs a second each", BENCHMARK_SLOW,
     {{"gpud", BACKEND_GPUD, WORKLOAD_PACED_JOB, 32}, {"mps", BACKEND_MPS, WORKLOAD_PACED_JOB, 32}},
     {METRIC_CPU_TIME, METRIC_RATE, METRIC_CPU},
     {{REACH, METRIC_CPU_TIME, "gpud", "mps", AT_MOST, 1},
      {AIM, METRIC_CPU_TIME, "gpud", "mps", AT_MOST, 0.5}}},

    {"streams", "one process keeping 32 streams full of 50 us jobs", 0,
     {{"gpud", BACKEND_GPUD, WORKLOAD_STREAMS, .amount = 1},
      {"direct", BACKEND_MANY_QUEUES, WORKLOAD_STREAMS, .amount = 1},
      {"four_threads", BACKEND_MANY_QUEUES, WORKLOAD_STREAMS, .amount = 4}},
     THROUGHPUT},

    {"profile", "a 50 us job while gpuctl profile records it", BENCHMARK_FRESH,
     {{"gpud", BACKEND_GPUD, WORKLOAD_JOB}, {"recorded", BACKEND_GPUD, WORKLOAD_PROFILED_JOB}},
     LATENCY,
     {{REACH, METRIC_P50, "recorded", "gpud", AT_MOST, 1.05}}},

    /* A driver takes small buffers from a larger block, which a held one keeps from being freed. */
    {"alloc", "allocate + free 1 MiB", BENCHMARK_FRESH,
     {THREE_WAYS(WORKLOAD_ALLOC), {"direct_held", BACKEND_DIRECT, WORKLOAD_ALLOC, .amount = 1}},
     {METRIC_P50, METRIC_CPU},
     {{REACH, METRIC_P50, "direct", "gpud", AT_LEAST, 10},
      {AIM, METRIC_P50, "direct", "gpud", AT_LEAST, 50}}},

    {"use", "allocate 1 MiB, launch on it, free", 0,
     {THREE_WAYS(WORKLOAD_ALLOC_AND_USE)},
     {METRIC_P50, METRIC_CPU}},

    {"product", "a large matrix product", 0,
     {{"gpud", BACKEND_GPUD, WORKLOAD_PRODUCT}, {"direct", BACKEND_DIRECT, WORKLOAD_PRODUCT}},
     {METRIC_P50, METRIC_CPU},
     {{REACH, METRIC_P50, "gpud", "direct", AT_MOST, 1.01}}},

    {"upload", "a host buffer to the device", BENCHMARK_COPIES,
     {{"gpud", BACKEND_GPUD, WORKLOAD_UPLOAD}, {"direct", BACKEND_DIRECT, WORKLOAD_UPLOAD}},
     BANDWIDTH,
     {{REACH, METRIC_BANDWIDTH, "gpud", "direct", AT_LEAST, 0.97},
      {AIM, METRIC_BANDWIDTH, "gpud", "direct", AT_LEAST, 1}}},

    {"download", "the device to a host buffer", BENCHMARK_COPIES,
     {{"gpud", BACKEND_GPUD, WORKLOAD_DOWNLOAD}, {"direct", BACKEND_DIRECT, WORKLOAD_DOWNLOAD}},
     BANDWIDTH,
     {{REACH, METRIC_BANDWIDTH, "gpud", "direct", AT_LEAST, 0.97},
      {AIM, METRIC_BANDWIDTH, "gpud", "direct", AT_LEAST, 1}}},

    {"write", "pageable memory to the device", BENCHMARK_COPIES,
     {THREE_WAYS(WORKLOAD_PAGEABLE_UPLOAD),
      {"pinned", BACKEND_DIRECT, WORKLOAD_UPLOAD},
      {"memcpy", BACKEND_DIRECT, WORKLOAD_STAGE, .amount = 8}},
     BANDWIDTH,
     {{REACH, METRIC_BANDWIDTH, "gpud", "direct", AT_LEAST, 2.5},
      {AIM, METRIC_BANDWIDTH, "gpud", "pinned", AT_LEAST, 0.8}}},

    {"read", "the device to pageable memory", BENCHMARK_COPIES,
     {THREE_WAYS(WORKLOAD_PAGEABLE_DOWNLOAD),
      {"pinned", BACKEND_DIRECT, WORKLOAD_DOWNLOAD},
      {"memcpy", BACKEND_DIRECT, WORKLOAD_UNSTAGE, .amount = 8}},
     BANDWIDTH,
     {{REACH, METRIC_BANDWIDTH, "gpud", "direct", AT_LEAST, 2},
      {AIM, METRIC_BANDWIDTH, "gpud", "pinned", AT_LEAST, 0.8}}},

    {"crowd", "launch + wait in twice as many processes as cores", BENCHMARK_SLOW,
     {{"gpud", BACKEND_GPUD, WORKLOAD_LAUNCH, TWICE_THE_CORES}, {"socket", BACKEND_SOCKET, WORKLOAD_LAUNCH, TWICE_THE_CORES}},
     BOTH,
     {{REACH, METRIC_RATE, "gpud", "socket", AT_LEAST, 1}}},

    {"clients", "allocate, free, launch + wait beside idle clients", BENCHMARK_FRESH,
     {{"few", BACKEND_GPUD, WORKLOAD_AMID_CLIENTS, .amount = 10},
      {"many", BACKEND_GPUD, WORKLOAD_AMID_CLIENTS, .amount = 1000}},
     AMID,
     {{REACH, METRIC_P50, "many", "few", AT_MOST, 1.1}}},

    {"buffers", "allocate, free, launch + wait among live buffers", BENCHMARK_FRESH,
     {{"few", BACKEND_GPUD, WORKLOAD_AMID_BUFFERS, .amount = 1000},
      {"many", BACKEND_GPUD, WORKLOAD_AMID_BUFFERS, .amount = 100000}},
     AMID,
     {{REACH, METRIC_P50, "many", "few", AT_MOST, 1.1}}},

    {"hip_loop", "a HIP program that is bound by its launches", BENCHMARK_PROGRAM,
     {DROP_IN(WORKLOAD_SEQUENCE, .amount = MANY)},
     THROUGHPUT,
     {{REACH, METRIC_RATE, "gpud", "direct", AT_LEAST, 2},
      {AIM, METRIC_RATE, "gpud", "direct", AT_LEAST, 4}}},

    {"hip_sync", "a HIP program's launch + hipDeviceSynchronize", BENCHMARK_PROGRAM,
     {DROP_IN(WORKLOAD_LAUNCH)},
     LATENCY,
     {{REACH, METRIC_P50, "gpud", "direct", AT_MOST, 0.9}}},

    {"hip_ranks", "8 ranks of a HIP program looping a 50 us job", BENCHMARK_PROGRAM | BENCHMARK_SLOW,
     {DROP_IN(WORKLOAD_JOB, 8), {"mps", BACKEND_MPS, WORKLOAD_JOB, 8}},
     BOTH,
     {{REACH, METRIC_RATE, "gpud", "mps", AT_LEAST, 0.95},
      {AIM, METRIC_RATE, "gpud", "mps", AT_LEAST, 1}}},

    {"hip_size", "device memory for each extra rank of a HIP program", BENCHMARK_PROGRAM,
     {DROP_IN(.scenario = startup_memory), {"mps", BACKEND_MPS, .scenario = startup_memory}},
     {METRIC_MEMORY},
     {{REACH, METRIC_MEMORY, "gpud", NULL, AT_MOST, 4}}},

    {"hip_whole", "a short HIP program from start to exit", BENCHMARK_PROGRAM | BENCHMARK_FRESH,
     {DROP_IN(.scenario = program_time),
      {"standby", BACKEND_DROP_IN, .scenario = program_time_from_standby}},
     {METRIC_WHOLE},
     {{REACH, METRIC_WHOLE, "gpud", "direct", AT_MOST, 1},
      {AIM, METRIC_WHOLE, "gpud", "direct", AT_MOST, 0.7}}},

    {"pending", "downloads into pageable memory, all pending at once", BENCHMARK_GROWS,
     TENFOLD(WORKLOAD_PENDING_DOWNLOADS, 1, 3000),
     {METRIC_COST, METRIC_AMOUNT},
     {LINEAR}},

    {"waits", "waits queued on a published event, beside a neighbour", BENCHMARK_GROWS,
     TENFOLD(WORKLOAD_EVENT_WAITS, 2, 3000),
     {METRIC_COST, METRIC_AMOUNT, METRIC_NEIGHBOUR},
     {LINEAR, {REACH, METRIC_NEIGHBOUR, "many", "few", AT_LEAST, 0.5}}},

    {"graphs", "graphs, and as many buffers whose address was taken", BENCHMARK_GROWS,
     TENFOLD(WORKLOAD_ADDRESSED_GRAPHS, 1, 500),
     {METRIC_COST, METRIC_AMOUNT},
     {LINEAR}},

    {"destroy", "streams destroyed with work queued", BENCHMARK_GROWS,
     TENFOLD(WORKLOAD_DESTROYED_STREAMS, 1, 1000),
     {METRIC_COST, METRIC_AMOUNT},
     {LINEAR}},

    {"default", "launches on the default stream, beside as many busy streams", BENCHMARK_GROWS,
     TENFOLD(WORKLOAD_DEFAULT_STREAM, 1, 1000),
     {METRIC_COST, METRIC_AMOUNT},
     {LINEAR}},

    {"priority", "a 50 us job at high priority beside a hog", BENCHMARK_DISTURBS | BENCHMARK_FRESH,
     {BESIDE_MPS(.scenario = tenancy_priority)},
     {METRIC_P99, METRIC_P50, METRIC_P99_ALONE, METRIC_SLOWDOWN, METRIC_HOG_ALONE, METRIC_HOG_KEEPS},
     {{REACH, METRIC_P99, "gpud", "mps", AT_MOST, 1.1}}},

    {"reserve", "the same, and under gpud on reserved compute units", BENCHMARK_DISTURBS | BENCHMARK_FRESH,
     {BESIDE_MPS(.scenario = tenancy_reserve)},
     {METRIC_RESERVED, METRIC_P99, METRIC_P50, METRIC_P99_ALONE, METRIC_SLOWDOWN, METRIC_HOG_ALONE,
      METRIC_HOG_KEEPS},
     {{REACH, METRIC_SLOWDOWN, "gpud", NULL, AT_MOST, 1.3},
      {REACH, METRIC_HOG_KEEPS, "gpud", NULL, AT_LEAST, 85}}},

    {"weights", "two hogs weighted 3:1, in one context and (needs root) as two users",
     BENCHMARK_DISTURBS | BENCHMARK_FRESH,
     {BESIDE_MPS(.scenario = tenancy_weights)},
     {METRIC_HOG_ALONE, METRIC_SHARE, METRIC_TOTAL, METRIC_USERS_SHARE, METRIC_USERS_TOTAL},
     {{REACH, METRIC_SHARE, "gpud", NULL, AT_LEAST, 70},
      {REACH, METRIC_SHARE, "gpud", NULL, AT_MOST, 80},
      {REACH, METRIC_TOTAL, "gpud", NULL, AT_LEAST, 90},
      {REACH, METRIC_USERS_SHARE, "gpud", NULL, AT_LEAST, 70},
      {REACH, METRIC_USERS_SHARE, "gpud", NULL, AT_MOST, 80},
      {REACH, METRIC_USERS_TOTAL, "gpud", NULL, AT_LEAST, 90}}},

    {"stalls", "launch + wait beside long kernels and a neighbour that churns",
     BENCHMARK_DISTURBS | BENCHMARK_FRESH,
     {BESIDE_MPS(.scenario = tenancy_stalls)},
     {METRIC_WORST, METRIC_P99, METRIC_P50, METRIC_WATCHED, METRIC_LONG_KERNELS, METRIC_CHURN,
      METRIC_CHURN_WORST},
     {{REACH, METRIC_WORST, "gpud", NULL, AT_MOST, 10},
      {REACH, METRIC_CHURN, "gpud", NULL, AT_LEAST, 1}}},

    {"faults", "checked work while other contexts fault", BENCHMARK_DISTURBS | BENCHMARK_FRESH,
     {BESIDE_MPS(.scenario = faults_scenario)},
     {METRIC_FAULTS, METRIC_CHECKS, METRIC_FAILED_CALLS, METRIC_WRONG_BYTES, METRIC_WORST,
      METRIC_ERROR_P50, METRIC_ERROR_WORST, METRIC_RECOVERY_P50, METRIC_RECOVERY_WORST},
     {{REACH, METRIC_FAULTS, "gpud", NULL, AT_LEAST, FAULT_LIMIT},
      {REACH, METRIC_FAILED_CALLS, "gpud", NULL, AT_MOST, 0},
      {REACH, METRIC_WRONG_BYTES, "gpud", NULL, AT_MOST, 0},
      {REACH, METRIC_ERROR_WORST, "gpud", NULL, AT_MOST, 1000},
      {REACH, METRIC_RECOVERY_WORST, "gpud", NULL, AT_MOST, 2000}}},

    {"bystander", "an idle client's next result after a fault in its own context",
     BENCHMARK_DISTURBS | BENCHMARK_FRESH,
     {{"gpud", BACKEND_GPUD, .scenario = faults_beside_few},
      {"512_buffers", BACKEND_GPUD, .scenario = faults_beside_many}},
     {METRIC_FAULTS, METRIC_HELD, METRIC_ERROR_P50, METRIC_RECOVERY_P50, METRIC_RECOVERY_WORST},
     {{REACH, METRIC_FAULTS, "gpud", NULL, AT_LEAST, NEIGHBOUR_FAULTS},
      {REACH, METRIC_RECOVERY_P50, "gpud", NULL, AT_MOST, 150},
      {AIM, METRIC_RECOVERY_P50, "gpud", NULL, AT_MOST, 50}}},

    {"restart", "8 clients' checked work during gpuctl restart", BENCHMARK_DISTURBS | BENCHMARK_FRESH,
     {{"gpud", BACKEND_GPUD, .scenario = restart_scenario}},
     {METRIC_RESTARTS, METRIC_CHECKS, METRIC_FAILED_CALLS, METRIC_WRONG_BYTES, METRIC_WORST},
     {{REACH, METRIC_FAILED_CALLS, "gpud", NULL, AT_MOST, 0},
      {REACH, METRIC_WORST, "gpud", NULL, AT_MOST, 500},
      {AIM, METRIC_WORST, "gpud", NULL, AT_MOST, 100}}},
};
/* clang-format on */

const size_t benchmark_count = COUNT_OF(benchmarks);
