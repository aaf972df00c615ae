#include "fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static uint64_t transport_flags;

gpud_status fixture_connect(gpud_connection **connection) {
    gpud_connect_options options = {sizeof options, .flags = transport_flags};
    return gpud_connect(&options, connection);
}

int fixture_setup(void **state) {
    gpud_connection *connection = NULL;
    assert_ok(fixture_connect(&connection));
    *state = connection;
    return 0;
}

int fixture_teardown(void **state) {
    gpud_disconnect(*state);
    return 0;
}

int fixture_run(const struct CMUnitTest *tests, size_t count) {
    if (!getenv("GPUD_SOCKET")) {
        fputs("GPUD_SOCKET must name a daemon to test against\n", stderr);
        return 2;
    }
    int failures = _cmocka_run_group_tests("ring", tests, count, NULL, NULL);
    transport_flags = GPUD_CONNECT_NO_RING;
    failures += _cmocka_run_group_tests("socket", tests, count, NULL, NULL);
    return failures != 0;
}

gpud_stream fixture_hold_stream(gpud_connection *gpu, gpud_event *gate) {
    gpud_stream_options options = {sizeof options, GPUD_STREAM_NON_BLOCKING};
    gpud_stream stream = 0;
    assert_ok(gpud_stream_create(gpu, &options, &stream));
    assert_ok(gpud_event_create(gpu, NULL, gate));
    char name[64];
    snprintf(name, sizeof name, "gate-%d-%" PRIu64, getpid(), *gate);
    assert_ok(gpud_publish(gpu, *gate, name, NULL));
    assert_ok(gpud_stream_wait_event(gpu, stream, *gate, 1));
    return stream;
}

void fill_randomly(void *data, size_t size) {
    for (size_t at = 0; at < size;) {
        ssize_t filled = getrandom((char *)data + at, size - at, 0);
        at += filled > 0 ? (size_t)filled : 0;
    }
}

bool round_trip(gpud_connection *gpu, gpud_stream stream, size_t size) {
    char *sent = calloc(2, size);
    if (!sent)
        return false;
    char *received = sent + size;
    fill_randomly(sent, size);
    gpud_buffer buffer = 0;
    bool ok =
        gpud_alloc(gpu, size, &buffer) == GPUD_OK &&
        gpud_copy_async(gpu, gpud_at(buffer, 0), gpud_host(sent), size, stream) == GPUD_OK &&
        gpud_copy_async(gpu, gpud_host(received), gpud_at(buffer, 0), size, stream) == GPUD_OK &&
        gpud_stream_wait(gpu, stream) == GPUD_OK && memcmp(sent, received, size) == 0 &&
        gpud_free(gpu, buffer) == GPUD_OK;
    if (!ok)
        fprintf(stderr, "a round trip of %zu bytes failed: %s\n", size, gpud_error_message());
    free(sent);
    return ok;
}
