#include "daemon/device/cpu/stream.h"

#include "daemon/device/cpu/cpu.h"

#include "util/list.h"
#include "util/spin.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Enough for double4. */
#define ARGUMENT_ALIGNMENT 32

struct command {
    struct list in_stream;
    void (*run)(const struct command *command);
    union {
        struct cpu_launch launch;
        struct {
            char *to;
            const char *from;
            size_t to_pitch, from_pitch, width, height;
        } copy;
        struct {
            void *to;
            uint32_t value;
            size_t size, count;
        } fill;
        hipEvent_t event;
    };
};

struct ihipEvent_t {
    _Atomic uint64_t time; /* 0 while a record is under way */
};

static void *stream_main(void *argument) {
    hipStream_t stream = argument;
    pthread_mutex_lock(&stream->lock);
    for (;;) {
        while (list_empty(&stream->commands) && !stream->is_destroyed) {
            pthread_cond_broadcast(&stream->drained);
            pthread_cond_wait(&stream->filled, &stream->lock);
        }
        struct command *command = list_first(&stream->commands, struct command, in_stream);
        if (!command)
            break;
        pthread_mutex_unlock(&stream->lock);
        command->run(command);
        pthread_mutex_lock(&stream->lock);
        free(list_pop(&stream->commands, struct command, in_stream));
    }
    pthread_mutex_unlock(&stream->lock);
    free(stream);
    cpu_block_leave_thread();
    return NULL;
}

static hipError_t stream_destroy(hipStream_t stream) {
    pthread_mutex_lock(&stream->lock);
    stream->is_destroyed = true;
    pthread_cond_signal(&stream->filled);
    pthread_mutex_unlock(&stream->lock);
    return hipSuccess;
}

static hipError_t stream_create(hipStream_t *created, unsigned flags, int priority) {
    (void)priority;
    if (flags != hipStreamNonBlocking)
        return hipErrorInvalidValue;
    hipStream_t stream = malloc(sizeof *stream);
    if (!stream)
        return hipErrorOutOfMemory;
    *stream = (struct ihipStream_t){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                    PTHREAD_COND_INITIALIZER, UINT32_MAX,
                                    LIST_INITIALIZER(stream->commands)};
    if (!cpu_thread_start(stream_main, stream)) {
        free(stream);
        return hipErrorOutOfMemory;
    }
    *created = stream;
    return hipSuccess;
}

/* The system places the threads, so of a mask only the number of cores counts. */
static hipError_t stream_create_masked(hipStream_t *created, uint32_t word_count,
                                       const uint32_t *mask) {
    unsigned cores = 0;
    for (uint32_t i = 0; i < word_count; i++)
        cores += (unsigned)__builtin_popcount(mask[i]);
    hipError_t result =
        cores ? stream_create(created, hipStreamNonBlocking, 0) : hipErrorInvalidValue;
    if (result == hipSuccess)
        (*created)->cores = cores;
    return result;
}

static hipError_t get_priority_range(int *least, int *greatest) {
    *least = *greatest = 0;
    return hipSuccess;
}

static hipError_t stream_query(hipStream_t stream) {
    pthread_mutex_lock(&stream->lock);
    bool idle = list_empty(&stream->commands);
    pthread_mutex_unlock(&stream->lock);
    return cpu_fault() ? cpu_fault() : idle ? hipSuccess : hipErrorNotReady;
}

static hipError_t stream_synchronize(hipStream_t stream) {
    pthread_mutex_lock(&stream->lock);
    /* A thread that has faulted signals nobody. */
    while (!list_empty(&stream->commands) && !cpu_fault()) {
        struct timespec until = timespec_of(clock_now() + 10 * MILLISECOND);
        pthread_cond_clockwait(&stream->drained, &stream->lock, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&stream->lock);
    return cpu_fault();
}

static hipError_t push(hipStream_t stream, struct command *command) {
    pthread_mutex_lock(&stream->lock);
    list_append(&stream->commands, &command->in_stream);
    pthread_mutex_unlock(&stream->lock);
    pthread_cond_signal(&stream->filled);
    return cpu_fault();
}

static hipError_t push_copy_of(hipStream_t stream, struct command command) {
    struct command *copy = malloc(sizeof *copy);
    if (!copy)
        return hipErrorOutOfMemory;
    *copy = command;
    return push(stream, copy);
}

static void run_copy(const struct command *command) {
    for (size_t row = 0; row < command->copy.height; row++)
        memcpy(command->copy.to + row * command->copy.to_pitch,
               command->copy.from + row * command->copy.from_pitch, command->copy.width);
}

static hipError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                          size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream) {
    (void)kind;
    return push_copy_of(
        stream,
        (struct command){.run = run_copy, .copy = {to, from, to_pitch, from_pitch, width, height}});
}

static hipError_t copy(void *to, const void *from, size_t size, hipMemcpyKind kind,
                       hipStream_t stream) {
    return copy_2d(to, size, from, size, size, 1, kind, stream);
}

static void run_fill(const struct command *command) {
    char *to = command->fill.to;
    if (command->fill.size == 1) {
        memset(to, (int)command->fill.value, command->fill.count);
        return;
    }
    size_t total = command->fill.size * command->fill.count;
    memcpy(to, &command->fill.value, MIN(command->fill.size, total));
    for (size_t done = command->fill.size; done < total; done *= 2)
        memcpy(to + done, to, MIN(done, total - done));
}

static hipError_t fill_8(hipDeviceptr_t to, unsigned char value, size_t count, hipStream_t stream) {
    return push_copy_of(stream, (struct command){.run = run_fill, .fill = {to, value, 1, count}});
}

static hipError_t fill_16(hipDeviceptr_t to, unsigned short value, size_t count,
                          hipStream_t stream) {
    return push_copy_of(stream, (struct command){.run = run_fill, .fill = {to, value, 2, count}});
}

static hipError_t fill_32(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
    return push_copy_of(stream,
                        (struct command){.run = run_fill, .fill = {to, (uint32_t)value, 4, count}});
}

static void run_write_value(const struct command *command) {
    atomic_store_explicit((_Atomic uint32_t *)command->fill.to, command->fill.value,
                          memory_order_release);
}

static hipError_t write_value(hipStream_t stream, void *address, uint32_t value, unsigned flags) {
    (void)flags;
    return push_copy_of(stream,
                        (struct command){.run = run_write_value, .fill = {address, value, 4, 1}});
}

/* A type's size is a multiple of its alignment. */
static size_t argument_alignment(size_t size) {
    return MAX(size & -size, ARGUMENT_ALIGNMENT);
}

void *cpu_arguments_copy(const struct gpud_cpu_kernel *kernel, void *const *arguments, size_t head,
                         void ***copy) {
    size_t at = head + kernel->param_count * sizeof(void *);
    size_t size = at, alignment = ARGUMENT_ALIGNMENT;
    for (unsigned i = 0; i < kernel->param_count; i++) {
        size_t needed = argument_alignment(kernel->param_sizes[i]);
        size = ROUND_UP(size, needed) + kernel->param_sizes[i];
        alignment = MAX(alignment, needed);
    }
    char *block = aligned_alloc(alignment, ROUND_UP(MAX(size, 1), alignment));
    if (!block)
        return NULL;

    *copy = (void **)(block + head);
    for (unsigned i = 0; i < kernel->param_count; i++) {
        at = ROUND_UP(at, argument_alignment(kernel->param_sizes[i]));
        (*copy)[i] = memcpy(block + at, arguments[i], kernel->param_sizes[i]);
        at += kernel->param_sizes[i];
    }
    return block;
}

static void run_launch(const struct command *command) {
    cpu_grid_run(&command->launch);
}

static hipError_t push_launch(hipStream_t stream, struct cpu_launch launch, unsigned shared_bytes) {
    if (shared_bytes > GPUD_CPU_SHARED_BYTES ||
        (uint64_t)launch.block[0] * launch.block[1] * launch.block[2] > CPU_BLOCK_THREADS)
        return hipErrorInvalidValue;

    /* The arguments are the caller's again when this returns, so the command carries a copy. */
    void **pointers;
    struct command *command =
        cpu_arguments_copy(launch.kernel, launch.arguments, sizeof *command, &pointers);
    if (!command)
        return hipErrorOutOfMemory;
    command->run = run_launch;
    command->launch = launch;
    command->launch.arguments = pointers;
    command->launch.cores = stream->cores;
    return push(stream, command);
}

static hipError_t launch(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                         unsigned block_x, unsigned block_y, unsigned block_z,
                         unsigned shared_bytes, hipStream_t stream, void **arguments,
                         void **extra) {
    struct cpu_launch launch = {
        cpu_kernel(function), {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, arguments};
    return extra ? hipErrorInvalidValue : push_launch(stream, launch, shared_bytes);
}

static hipError_t launch_cooperative(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                     unsigned grid_z, unsigned block_x, unsigned block_y,
                                     unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                     void **arguments) {
    struct cpu_launch launch = {cpu_kernel(function),
                                {grid_x, grid_y, grid_z},
                                {block_x, block_y, block_z},
                                arguments,
                                .is_cooperative = true};
    return push_launch(stream, launch, shared_bytes);
}

static hipError_t event_create(hipEvent_t *event, unsigned flags) {
    (void)flags;
    *event = calloc(1, sizeof **event);
    return *event ? hipSuccess : hipErrorOutOfMemory;
}

static void run_record(const struct command *command) {
    command->event->time = clock_now();
}

static hipError_t event_record(hipEvent_t event, hipStream_t stream) {
    event->time = 0;
    return push_copy_of(stream, (struct command){.run = run_record, .event = event});
}

static hipError_t event_synchronize(hipEvent_t event) {
    for (uint64_t start = clock_now(); !event->time && !cpu_fault();)
        spin_step(clock_now() - start);
    return cpu_fault();
}

static hipError_t event_elapsed(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
    if (!start->time || !stop->time)
        return hipErrorNotReady;
    *milliseconds = (float)(int64_t)(stop->time - start->time) / (float)MILLISECOND;
    return hipSuccess;
}

static hipError_t event_destroy(hipEvent_t event) {
    free(event);
    return hipSuccess;
}

void cpu_stream_install(void) {
    hip.hipDeviceGetStreamPriorityRange = get_priority_range;
    hip.hipStreamCreateWithPriority = stream_create;
    hip.hipExtStreamCreateWithCUMask = stream_create_masked;
    hip.hipStreamDestroy = stream_destroy;
    hip.hipStreamQuery = stream_query;
    hip.hipStreamSynchronize = stream_synchronize;
    hip.hipStreamWriteValue32 = write_value;
    hip.hipMemcpyAsync = copy;
    hip.hipMemcpy2DAsync = copy_2d;
    hip.hipMemsetD8Async = fill_8;
    hip.hipMemsetD16Async = fill_16;
    hip.hipMemsetD32Async = fill_32;
    hip.hipModuleLaunchKernel = launch;
    hip.hipModuleLaunchCooperativeKernel = launch_cooperative;
    hip.hipEventCreateWithFlags = event_create;
    hip.hipEventRecord = event_record;
    hip.hipEventSynchronize = event_synchronize;
    hip.hipEventElapsedTime = event_elapsed;
    hip.hipEventDestroy = event_destroy;
    cpu_graph_install();
}
