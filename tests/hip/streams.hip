/* Streams, events and host functions. It runs with any number of devices. test_processes.py
 * starts the scripted tests. */
#include "tests/hip/check.h"

#include <assert.h>
#include <atomic>
#include <dlfcn.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <thread>
#include <vector>

/* Newer than HIP 5.2's headers. */
#if HIP_VERSION < 50300000
extern "C" hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void *user_data);
#endif

/* Its steps do not commute, so the result shows their order. */
__host__ __device__ static uint32_t advanced(uint32_t value, uint32_t addend) {
    return value * 31 + addend;
}

__global__ void advance(uint32_t *word, uint32_t addend) {
    *word = advanced(*word, addend);
}

__global__ void speak(int number) {
    printf("kernel says %d\n", number);
}

__global__ void insist(int number) {
    assert(number == 0);
}

/* A word of pinned memory that kernels and host functions both advance. */
struct Counter {
    uint32_t *word, expected = 0;

    Counter() {
        OK(hipHostMalloc(&word, sizeof *word));
        *word = 0;
    }
    ~Counter() {
        CHECK(*word == expected);
        OK(hipHostFree(word));
    }
    void on_device(hipStream_t stream) {
        uint32_t addend = random_number();
        advance<<<1, 1, 0, stream>>>(word, addend);
        OK(hipGetLastError());
        expected = advanced(expected, addend);
    }
    void on_host(hipStream_t stream) {
        OK(hipLaunchHostFunc(
            stream, [](void *data) { *(uint32_t *)data = advanced(*(uint32_t *)data, 7); }, word));
        expected = advanced(expected, 7);
    }
};

/* A host function that holds its stream until it is opened. */
struct Gate {
    sem_t reached, opened;

    explicit Gate(hipStream_t stream) {
        sem_init(&reached, 0, 0);
        sem_init(&opened, 0, 0);
        auto hold = [](void *data) {
            sem_post(&((Gate *)data)->reached);
            sem_wait(&((Gate *)data)->opened);
        };
        OK(hipLaunchHostFunc(stream, hold, this));
        sem_wait(&reached);
    }
    void open() {
        sem_post(&opened);
    }
};

static hipStream_t new_stream(unsigned flags = hipStreamDefault) {
    hipStream_t stream;
    OK(hipStreamCreateWithFlags(&stream, flags));
    return stream;
}

TEST(streams_keep_their_settings_and_stale_handles_fail) {
    int least, greatest, priority;
    unsigned flags;
    hipStream_t stream;
    OK(hipDeviceGetStreamPriorityRange(&least, &greatest));
    OK(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest - 5));
    OK(hipStreamGetPriority(stream, &priority));
    OK(hipStreamGetFlags(stream, &flags));
    CHECK(priority == greatest && flags == hipStreamNonBlocking && least > greatest);
    FAILS(hipEventQuery((hipEvent_t)stream), hipErrorInvalidHandle);
    OK(hipStreamDestroy(stream));
    for (int i = 0; i < 3000; i++) {
        hipStream_t other = new_stream();
        FAILS(hipStreamQuery(stream), hipErrorContextIsDestroyed);
        OK(hipStreamDestroy(other));
        random_fill(&other, sizeof other);
        FAILS(hipStreamSynchronize(other), hipErrorContextIsDestroyed);
    }
    FAILS(hipStreamDestroy(stream), hipErrorContextIsDestroyed);
    FAILS(hipStreamDestroy(hipStreamPerThread), hipErrorInvalidHandle);
    FAILS(hipStreamCreateWithFlags(&stream, 2), hipErrorInvalidValue);
}

TEST(a_mask_is_served_only_with_every_unit) {
    std::vector<uint32_t> mask(64);
    hipStream_t stream;
    OK(hipExtStreamGetCUMask(nullptr, 64, mask.data()));
    OK(hipExtStreamCreateWithCUMask(&stream, 64, mask.data()));
    OK(hipStreamDestroy(stream));
    if (mask[0] & 2) {
        mask[0] &= ~1u;
        FAILS(hipExtStreamCreateWithCUMask(&stream, 64, mask.data()), hipErrorNotSupported);
    }
}

TEST(kernels_and_host_functions_take_turns) {
    Counter counter;
    hipStream_t blocking = new_stream();
    /* The null stream between the others orders them all. */
    for (int i = 0; i < 1500; i++) {
        hipStream_t stream = i % 2 ? nullptr : i % 4 ? blocking : hipStreamPerThread;
        random_number() % 2 ? counter.on_device(stream) : counter.on_host(stream);
    }
    OK(hipStreamDestroy(blocking));
    OK(hipDeviceSynchronize());
}

TEST(a_host_function_holds_only_what_follows_it) {
    Counter held, free_running;
    hipStream_t stream = new_stream(), beside = new_stream(hipStreamNonBlocking);
    free_running.on_device(beside);
    Gate gate(stream);
    held.on_device(stream);
    held.on_device(nullptr);
    free_running.on_device(beside);
    OK(hipStreamSynchronize(beside));
    FAILS(hipStreamQuery(stream), hipErrorNotReady);
    FAILS(hipStreamQuery(nullptr), hipErrorNotReady);
    CHECK(*held.word == 0 && *free_running.word == free_running.expected);
    gate.open();
    OK(hipDeviceSynchronize());
    OK(hipStreamDestroy(stream));
    OK(hipStreamDestroy(beside));
}

TEST(a_callback_sees_a_download_to_pageable_memory) {
    static std::vector<char> sent(100000), received(sent.size());
    static hipStream_t stream = new_stream();
    random_fill(sent.data(), sent.size());
    void *memory;
    OK(hipMalloc(&memory, sent.size()));
    OK(hipMemcpyAsync(memory, sent.data(), sent.size(), hipMemcpyHostToDevice, stream));
    OK(hipMemcpyAsync(received.data(), memory, sent.size(), hipMemcpyDeviceToHost, stream));
    bool right = false;
    auto compare = [](hipStream_t given, hipError_t status, void *data) {
        *(bool *)data = given == stream && status == hipSuccess && sent == received;
    };
    FAILS(hipStreamAddCallback(stream, compare, &right, 1), hipErrorInvalidValue);
    OK(hipStreamAddCallback(stream, compare, &right, 0));
    OK(hipStreamSynchronize(stream));
    CHECK(right);
    OK(hipFree(memory));
    OK(hipStreamDestroy(stream));
}

TEST(each_thread_has_a_stream_of_its_own) {
    Counter counter;
    counter.on_device(nullptr);
    Gate gate(hipStreamPerThread);
    std::thread([&] {
        counter.on_device(hipStreamPerThread);
        OK(hipStreamSynchronize(hipStreamPerThread));
    }).join();
    FAILS(hipStreamQuery(hipStreamPerThread), hipErrorNotReady);
    gate.open();
    OK(hipStreamSynchronize(hipStreamPerThread));
}

TEST(events_order_streams_and_time_them) {
    Counter counter;
    hipStream_t first = new_stream(hipStreamNonBlocking), second = new_stream(hipStreamNonBlocking);
    hipEvent_t start, stop, untimed;
    float milliseconds = -1;
    OK(hipEventCreate(&start));
    OK(hipEventCreateWithFlags(&stop, hipEventBlockingSync));
    OK(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
    FAILS(hipEventCreateWithFlags(&untimed, hipEventInterprocess), hipErrorInvalidValue);
    OK(hipEventQuery(start));
    FAILS(hipEventElapsedTime(&milliseconds, start, stop), hipErrorInvalidHandle);

    counter.on_device(first);
    OK(hipEventRecord(start, first));
    Gate gate(first);
    counter.on_device(first);
    OK(hipEventRecord(untimed, first));
    OK(hipStreamWaitEvent(second, untimed, 0));
    counter.on_device(second);
    OK(hipEventRecord(stop, second));
    FAILS(hipEventQuery(stop), hipErrorNotReady);
    FAILS(hipEventElapsedTime(&milliseconds, start, stop), hipErrorNotReady);
    FAILS(hipEventElapsedTime(&milliseconds, start, untimed), hipErrorInvalidHandle);
    OK(hipEventDestroy(untimed));
    gate.open();
    OK(hipEventSynchronize(stop));
    CHECK(*counter.word == counter.expected);
    OK(hipEventElapsedTime(&milliseconds, start, stop));
    CHECK(milliseconds > 0);

    FAILS(hipEventRecord(untimed, first), hipErrorInvalidHandle);
    OK(hipEventDestroy(start));
    OK(hipEventDestroy(stop));
    OK(hipStreamDestroy(first));
    OK(hipStreamDestroy(second));
}

TEST(a_stream_waits_for_an_event_of_the_last_device) {
    int count;
    OK(hipGetDeviceCount(&count));
    Counter counter;
    counter.on_device(nullptr);
    OK(hipDeviceSynchronize());
    OK(hipSetDevice(count - 1));
    hipStream_t other = new_stream(hipStreamNonBlocking);
    hipEvent_t event;
    OK(hipEventCreate(&event));
    OK(hipSetDevice(0));
    if (count > 1)
        FAILS(hipEventRecord(event, nullptr), hipErrorInvalidHandle);

    Gate gate(other);
    counter.on_host(other);
    OK(hipEventRecord(event, other));
    OK(hipStreamWaitEvent(nullptr, event, 0));
    OK(hipEventDestroy(event));
    counter.on_device(nullptr);
    FAILS(hipStreamQuery(nullptr), hipErrorNotReady);
    gate.open();
    OK(hipStreamSynchronize(nullptr));
    OK(hipStreamDestroy(other));
}

TEST(streams_signal_each_other_through_memory) {
    const uint64_t high = uint64_t(1) << 40;
    const struct {
        unsigned condition;
        uint64_t value, mask, before, after;
    } cases[] = {{hipStreamWaitValueGte, high, ~0ull, high - 1, high + 1},
                 {hipStreamWaitValueEq, 0x20, 0xf0, 0x31, 0x21},
                 {hipStreamWaitValueAnd, high | 2, ~0ull, 1, high},
                 {hipStreamWaitValueNor, 0x1, 0xf, 0xe, 0xc}};
    uint64_t *on_device, *on_host;
    OK(hipMalloc(&on_device, 2 * sizeof(uint64_t)));
    OK(hipHostMalloc(&on_host, 2 * sizeof(uint64_t)));
    hipStream_t waiter = new_stream(), writer = new_stream();
    Counter counter;
    for (uint64_t *word : {on_device + 1, on_host + 1}) {
        for (const auto &each : cases) {
            OK(hipStreamWriteValue64(waiter, word, each.before, 0));
            OK(hipStreamSynchronize(waiter));
            OK(hipStreamWaitValue64(waiter, word, each.value, each.condition, each.mask));
            counter.on_device(waiter);
            usleep(5000);
            FAILS(hipStreamQuery(waiter), hipErrorNotReady);
            OK(hipStreamWriteValue64(writer, word, each.after, 0));
            OK(hipStreamSynchronize(waiter));
        }
        OK(hipStreamWaitValue32(waiter, word, 77, hipStreamWaitValueEq));
        OK(hipStreamWriteValue32(writer, word, 77, 0));
        OK(hipStreamSynchronize(waiter));
        FAILS(hipStreamWaitValue32(waiter, word, 0, 4), hipErrorInvalidValue);
    }
    FAILS(hipStreamWriteValue32(writer, &counter, 0, 0), hipErrorInvalidValue);
    OK(hipFree(on_device));
    OK(hipHostFree(on_host));
    OK(hipStreamDestroy(waiter));
    OK(hipStreamDestroy(writer));
}

TEST(threads_share_a_device) {
    std::atomic<int> calls{0};
    std::vector<std::thread> threads;
    for (int i = 0; i < 8; i++)
        threads.emplace_back([&] {
            for (int round = 0; round < 50; round++) {
                hipStream_t stream = new_stream(round % 2);
                OK(hipLaunchHostFunc(
                    stream, [](void *data) { ++*(std::atomic<int> *)data; }, &calls));
                OK(hipStreamDestroy(stream));
            }
        });
    for (std::thread &thread : threads)
        thread.join();
    OK(hipDeviceSynchronize());
    CHECK(calls == 8 * 50);
}

TEST(a_child_of_a_process_that_used_the_device_must_reset_it) {
    Counter counter;
    counter.on_host(nullptr);
    OK(hipDeviceSynchronize());
    pid_t child = fork();
    if (child == 0) {
        FAILS(hipStreamQuery(nullptr), hipErrorNotInitialized);
        OK(hipDeviceReset());
        {
            Counter own;
            own.on_device(nullptr);
            own.on_host(nullptr);
            OK(hipDeviceSynchronize());
        }
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    counter.on_device(nullptr);
    OK(hipDeviceSynchronize());
}

TEST(a_child_inherits_no_lock_from_another_thread) {
    if (dlsym(RTLD_DEFAULT, "__asan_init")) {
        fputs("skipped: a sanitizer's own malloc may stay locked in the child\n", stderr);
        return;
    }
    OK(hipDeviceSynchronize());
    auto use_locks = [] {
        hipGraph_t graph;
        OK(hipGraphCreate(&graph, 0));
        OK(hipGraphDestroy(graph));
    };
    std::atomic<bool> done{false};
    std::thread busy([&] {
        while (!done)
            use_locks();
    });
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            OK(hipDeviceReset());
            use_locks();
            _exit(0);
        }
        int status = -1;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    done = true;
    busy.join();
}

__global__ void meet_deadline() {
    __builtin_trap();
}

__global__ void spin(volatile int *flag) {
    while (!*flag) {
    }
}

SCRIPTED(scripted_losses) {
    meet_deadline<<<1, 1>>>();
    FAILS(hipDeviceSynchronize(), hipErrorLaunchFailure);
    setenv("GPUD_TIMEOUT", "50ms", 1);
    OK(hipDeviceReset());
    int *flag;
    OK(hipHostMalloc(&flag, sizeof *flag));
    *flag = 0;
    spin<<<1, 1>>>(flag);
    FAILS(hipDeviceSynchronize(), hipErrorLaunchTimeOut);
}

__global__ void leak(void **block) {
    *block = malloc(64);
}

SCRIPTED(scripted_leak) {
    void **block;
    OK(hipHostMalloc(&block, sizeof *block));
    *block = nullptr;
    leak<<<1, 1>>>(block);
    OK(hipDeviceSynchronize());
    CHECK(*block);
}

SCRIPTED(scripted_printing) {
    speak<<<1, 1>>>(1);
    OK(hipDeviceSynchronize());
    printf("host says 2\n");
    speak<<<1, 1>>>(3);
    OK(hipLaunchHostFunc(
        nullptr, [](void *) { printf("host says 4\n"); }, nullptr));
    OK(hipStreamSynchronize(nullptr));
    speak<<<1, 1>>>(5);
}

SCRIPTED(scripted_assert) {
    insist<<<1, 1>>>(1);
    FAILS(hipDeviceSynchronize(), hipErrorAssert);
}

SCRIPTED(scripted_fault) {
    hipEvent_t event;
    OK(hipEventCreate(&event));
    static sem_t called;
    static hipError_t told;
    sem_init(&called, 0, 0);
    speak<<<1, 1>>>(1);
    Gate gate(nullptr);
    advance<<<1, 1>>>(nullptr, 1);
    OK(hipLaunchHostFunc(
        nullptr, [](void *) { CHECK(false); }, nullptr));
    auto note = [](hipStream_t, hipError_t status, void *) {
        told = status;
        sem_post(&called);
    };
    OK(hipStreamAddCallback(nullptr, note, nullptr, 0));
    gate.open();
    FAILS(hipDeviceSynchronize(), hipErrorIllegalAddress);
    sem_wait(&called);
    CHECK(told == hipErrorIllegalAddress);
    void *memory;
    FAILS(hipMalloc(&memory, 1), hipErrorIllegalAddress);
    FAILS(hipEventRecord(event, nullptr), hipErrorIllegalAddress);

    OK(hipDeviceReset());
    Counter counter;
    counter.on_device(nullptr);
    counter.on_host(nullptr);
    OK(hipEventRecord(event, nullptr));
    OK(hipEventSynchronize(event));
}

/* Its destructor waits for the device. */
static struct Cleanup {
    bool is_armed;
    ~Cleanup() {
        if (is_armed)
            FAILS(hipDeviceSynchronize(), hipErrorDeinitialized);
    }
} cleanup;

SCRIPTED(scripted_exit_in_a_host_function) {
    speak<<<1, 1>>>(1);
    cleanup.is_armed = true;
    OK(hipLaunchHostFunc(
        nullptr, [](void *) { exit(0); }, nullptr));
    pause();
}

SCRIPTED(scripted_exit_in_a_signal_handler) {
    speak<<<1, 1>>>(1);
    cleanup.is_armed = true;
    Gate gate(nullptr);
    signal(SIGALRM, [](int) { exit(0); });
    ualarm(300000, 0);
    OK(hipDeviceSynchronize());
    CHECK(false);
}

/* The daemon stops reading long before the last launch, while it waits for the host function. */
SCRIPTED(scripted_full_queue) {
    Counter counter;
    counter.on_device(nullptr);
    static std::atomic<int> launched;
    auto wait_until_stuck = [](void *) {
        for (int seen = -1; seen != launched; usleep(100000))
            seen = launched;
        printf("stuck after %d\n", launched.load());
    };
    OK(hipLaunchHostFunc(nullptr, wait_until_stuck, nullptr));
    for (; launched < 40000; launched++)
        launched % 1000 ? counter.on_device(nullptr) : counter.on_host(nullptr);
    OK(hipDeviceSynchronize());
}

/* The script stops the daemon's processes between the two lines. */
SCRIPTED(scripted_without_the_daemon) {
    Counter counter;
    hipStream_t stream = new_stream();
    hipEvent_t event;
    OK(hipEventCreate(&event));
    counter.on_device(stream);
    OK(hipStreamSynchronize(stream));
    printf("ready\n");
    fflush(stdout);
    CHECK(getchar() == '\n');

    int value;
    unsigned flags;
    hipDeviceProp_t properties;
    hipStreamCaptureStatus capture;
    OK(hipGetDeviceCount(&value));
    OK(hipGetDevice(&value));
    OK(hipSetDevice(value));
    OK(hipGetDeviceProperties(&properties, value));
    OK(hipDeviceGetAttribute(&value, hipDeviceAttributeWarpSize, 0));
    OK(hipStreamGetFlags(stream, &flags));
    OK(hipStreamIsCapturing(stream, &capture));
    for (int i = 0; i < 100; i++)
        counter.on_device(stream);
    OK(hipEventRecord(event, stream));
    OK(hipStreamWaitEvent(nullptr, event, 0));
    OK(hipPeekAtLastError());
    printf("done\n");
    fflush(stdout);
    OK(hipDeviceSynchronize());
}
