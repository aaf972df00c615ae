/* Every test runs twice against the daemon at $GPUD_SOCKET: over the ring and over the socket. */
#pragma once

#include <gpud.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

#define assert_status(call, expected)                                                              \
    do {                                                                                           \
        gpud_status status_ = (call);                                                              \
        if (status_ != (expected))                                                                 \
            fail_msg("%s gave %s: %s", #call, gpud_status_name(status_), gpud_error_message());    \
    } while (0)
#define assert_ok(call) assert_status(call, GPUD_OK)

/* A test whose state is a connection. */
#define CONNECTED(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

gpud_status fixture_connect(gpud_connection **connection);
int fixture_setup(void **state);
int fixture_teardown(void **state);
int fixture_run(const struct CMUnitTest *tests, size_t count);

/* A non-blocking stream whose work waits until `gate` is recorded. */
gpud_stream fixture_hold_stream(gpud_connection *gpu, gpud_event *gate);

void fill_randomly(void *data, size_t size);
/* Whether random bytes come back from a new buffer. Asserts nothing, so any thread may call it. */
bool round_trip(gpud_connection *gpu, gpud_stream stream, size_t size);
