/* The shared connection, and the objects that a test makes on it. */
#include "suite.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Ends a test that hangs. */
#define TEST_SECONDS 300

struct settings settings;
gpud_connection *gpu;
const gpud_device_info *device;

static gpud_connection *shared_connection;

static struct {
    gpud_status (*release)(gpud_connection *, uint64_t);
    uint64_t id;
} objects[1024];
static size_t object_count;

static gpud_connection *connections[16];
static size_t connection_count;

static size_t descriptors_before_suite, descriptors_before_test;

static size_t count_descriptors(void) {
    size_t count = 0;
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        fail_test("cannot list /proc/self/fd");
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static bool no_descriptor_leaked(size_t before) {
    size_t now = count_descriptors();
    if (now > before)
        print_error("%zu descriptors leaked\n", now - before);
    return now <= before;
}

bool suite_begin(void) {
    descriptors_before_suite = count_descriptors();
    gpud_connect_options options = connect_options(0);
    if (gpud_connect(&options, &gpu) == GPUD_OK && gpud_device_describe(gpu, &device) == GPUD_OK)
        return true;
    fprintf(stderr, "gpud-conformance: %s\n", gpud_error_message());
    return false;
}

bool suite_end(void) {
    gpud_info_free(device);
    gpud_disconnect(gpu);
    return no_descriptor_leaked(descriptors_before_suite);
}

int test_begin(void **state) {
    random_restart(*state);
    shared_connection = gpu;
    descriptors_before_test = count_descriptors();
    alarm(TEST_SECONDS);
    return 0;
}

int test_end(void **state) {
    (void)state;
    gate_release();
    while (connection_count > 0)
        close_connection(connections[connection_count - 1]);
    gpu = shared_connection;
    /* One test's interruption should not fail all later ones. */
    bool clean = gpud_event_query(gpu, 0) != GPUD_CONTEXT_LOST;
    if (!clean) {
        print_error("the test was interrupted: %s\n", gpud_error_message());
        gpud_recover(gpu, NULL);
    }
    while (object_count > 0) {
        object_count--;
        objects[object_count].release(gpu, objects[object_count].id);
    }
    clean &= gpud_wait_all(gpu, NULL) == GPUD_OK;
    if (!clean)
        print_error("the test left an error behind: %s\n", gpud_error_message());
    data_release();
    alarm(0);
    return no_descriptor_leaked(descriptors_before_test) && clean ? 0 : -1;
}

size_t scaled(size_t full, size_t small) {
    return settings.small ? small : full;
}

bool device_is(const char *kind) {
    return strncmp(device->id, kind, strlen(kind)) == 0;
}

void require_real_faults(void) {
    if (settings.small)
        skip_because("an emulator's faults are not those of a device");
}

static void at_test_end(gpud_status (*release)(gpud_connection *, uint64_t), uint64_t object) {
    if (object_count == COUNT_OF(objects))
        fail_test("the test makes more than %zu objects", COUNT_OF(objects));
    objects[object_count].release = release;
    objects[object_count++].id = object;
}

void release_later(gpud_status (*release)(gpud_connection *, uint64_t), uint64_t object) {
    /* Any other connection takes its objects with it. */
    if (gpu == shared_connection)
        at_test_end(release, object);
}

static gpud_status info_release(gpud_connection *unused, uint64_t info) {
    (void)unused;
    gpud_info_free((const void *)(uintptr_t)info);
    return GPUD_OK;
}

void free_info_later(const void *info) {
    at_test_end(info_release, (uintptr_t)info);
}

gpud_connect_options connect_options(uint64_t flags) {
    /* What follows a comma is for the daemon alone. */
    static char name[64];
    if (settings.device && !name[0])
        snprintf(name, sizeof name, "%.*s", (int)strcspn(settings.device, ","), settings.device);
    return (gpud_connect_options){.struct_size = sizeof(gpud_connect_options),
                                  .socket = settings.socket,
                                  .device = settings.device ? name : NULL,
                                  .flags = flags | (settings.no_ring ? GPUD_CONNECT_NO_RING : 0) |
                                           (settings.check ? GPUD_CONNECT_CHECK : 0)};
}

static gpud_connection *connect_to(const char *context, uint64_t flags) {
    if (connection_count == COUNT_OF(connections))
        fail_test("the test makes more than %zu connections", COUNT_OF(connections));
    gpud_connect_options options = connect_options(flags);
    options.context = context;
    assert_ok(gpud_connect(&options, &connections[connection_count]));
    return connections[connection_count++];
}

gpud_connection *new_connection(uint64_t flags) {
    return connect_to(NULL, flags);
}

gpud_connection *join_context(const char *name) {
    return connect_to(name, 0);
}

void close_connection(gpud_connection *connection) {
    for (size_t i = 0; i < connection_count; i++)
        if (connections[i] == connection)
            connections[i] = connections[--connection_count];
    kernels_forget(connection);
    gpud_disconnect(connection);
}

gpud_buffer new_buffer(size_t size) {
    gpud_buffer buffer = 0;
    assert_ok(gpud_alloc(gpu, size, &buffer));
    release_later(gpud_free, buffer);
    return buffer;
}

gpud_buffer upload(const void *data, size_t size) {
    gpud_buffer buffer = new_buffer(size);
    assert_ok(gpud_write(gpu, buffer, 0, data, size));
    return buffer;
}

void *download(gpud_buffer buffer, size_t size) {
    /* Not zeros, so that a read which does nothing cannot pass for a new buffer. */
    void *data = memset(zeros(size), 0xa5, size);
    assert_ok(gpud_read(gpu, data, buffer, 0, size));
    return data;
}

void *new_host_buffer(size_t size, gpud_buffer *buffer) {
    void *mapping = NULL;
    assert_ok(gpud_host_alloc(gpu, size, buffer, &mapping));
    release_later(gpud_free, *buffer);
    return mapping;
}

uint64_t address_of(gpud_buffer buffer) {
    uint64_t address = 0;
    assert_ok(gpud_buffer_address(gpu, gpud_at(buffer, 0), &address));
    return address;
}

/* A failed test may have left it capturing, and its work may still write to the test's data. */
static gpud_status stream_finish(gpud_connection *connection, gpud_stream stream) {
    gpud_graph graph = 0;
    if (gpud_capture_end(connection, stream, &graph) == GPUD_OK)
        gpud_graph_destroy(connection, graph);
    gpud_stream_wait(connection, stream);
    return gpud_stream_destroy(connection, stream);
}

gpud_stream new_stream(uint64_t flags) {
    gpud_stream stream = 0;
    gpud_stream_options options = {.struct_size = sizeof options, .flags = flags};
    assert_ok(gpud_stream_create(gpu, &options, &stream));
    release_later(stream_finish, stream);
    return stream;
}

gpud_event new_event(uint64_t flags) {
    gpud_event event = 0;
    gpud_event_options options = {.struct_size = sizeof options, .flags = flags};
    assert_ok(gpud_event_create(gpu, &options, &event));
    release_later(gpud_event_destroy, event);
    return event;
}

gpud_module new_module(const char *source, const gpud_compile_options *options) {
    gpud_module module = 0;
    assert_ok(gpud_compile(gpu, source, options, &module));
    release_later(gpud_module_unload, module);
    return module;
}

gpud_graph new_graph(gpud_stream stream) {
    gpud_graph graph = 0;
    assert_ok(gpud_capture_end(gpu, stream, &graph));
    release_later(gpud_graph_destroy, graph);
    return graph;
}
