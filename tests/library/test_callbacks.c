/* The descriptor for an event loop: readable when there is work, and only then. */
#include "fixture.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* Only a lost wake-up takes this long. */
#define PATIENCE_MS 60000

static void count(gpud_status status, void *counter) {
    *(unsigned *)counter += status == GPUD_OK;
}

static int poll_fd(gpud_connection *gpu) {
    int fd = -1;
    assert_ok(gpud_poll_fd(gpu, &fd));
    return fd;
}

static bool is_readable(int fd, int milliseconds) {
    return poll(&(struct pollfd){fd, POLLIN}, 1, milliseconds) == 1;
}

static void loop_until(gpud_connection *gpu, int fd, const unsigned *counter, unsigned value) {
    while (*counter < value) {
        assert_true(is_readable(fd, PATIENCE_MS));
        assert_ok(gpud_dispatch(gpu));
    }
}

static void the_loop_alone_lands_a_download(void **state) {
    gpud_connection *gpu = *state;
    static char data[3000001], received[sizeof data];
    fill_randomly(data, sizeof data);
    gpud_buffer buffer = 0;
    unsigned done = 0;
    assert_ok(gpud_alloc(gpu, sizeof data, &buffer));
    assert_ok(gpud_write(gpu, buffer, 0, data, sizeof data));
    assert_ok(gpud_copy_async(gpu, gpud_host(received), gpud_at(buffer, 0), sizeof data, 0));
    assert_ok(gpud_stream_notify(gpu, GPUD_DEFAULT_STREAM, count, &done));
    loop_until(gpu, poll_fd(gpu), &done, 1);
    assert_true(memcmp(received, data, sizeof data) == 0);
}

static void a_reply_that_a_wait_took_still_wakes_the_loop(void **state) {
    gpud_connection *gpu = *state;
    gpud_event gate = 0;
    gpud_stream held = fixture_hold_stream(gpu, &gate);
    unsigned done = 0;
    assert_ok(gpud_stream_notify(gpu, held, count, &done));
    int fd = poll_fd(gpu);

    assert_ok(gpud_event_record(gpu, gate, GPUD_DEFAULT_STREAM));
    assert_ok(gpud_stream_wait_for(gpu, held, (uint64_t)PATIENCE_MS * 1000));
    assert_int_equal(done, 0);
    assert_true(is_readable(fd, 0));
    assert_ok(gpud_dispatch(gpu));
    assert_int_equal(done, 1);
    /* The daemon may ring its doorbell after the reply has been seen, but before a later one. */
    assert_ok(gpud_stream_query(gpu, held));
    assert_ok(gpud_dispatch(gpu));
    assert_false(is_readable(fd, 0));
}

static atomic_bool stopping;

static void *keep_calling(void *gpu) {
    bool ok = true;
    while (ok && !stopping)
        ok = round_trip(gpu, GPUD_DEFAULT_STREAM, 300000);
    return ok ? gpu : NULL;
}

static void other_threads_lose_no_wake_up(void **state) {
    gpud_connection *gpu = *state;
    int fd = poll_fd(gpu);
    pthread_t thread;
    stopping = false;
    assert_int_equal(pthread_create(&thread, NULL, keep_calling, gpu), 0);
    for (unsigned done = 0; done < 500;) {
        assert_ok(gpud_stream_notify(gpu, GPUD_DEFAULT_STREAM, count, &done));
        loop_until(gpu, fd, &done, done + 1);
    }
    stopping = true;
    void *result = NULL;
    pthread_join(thread, &result);
    assert_non_null(result);
}

static void closing_drops_callbacks(void **state) {
    gpud_connection *gpu = *state;
    gpud_event gate = 0;
    unsigned done = 0;
    assert_ok(gpud_stream_notify(gpu, GPUD_DEFAULT_STREAM, count, &done));
    assert_ok(gpud_stream_notify(gpu, fixture_hold_stream(gpu, &gate), count, &done));
    gpud_disconnect(gpu);
    *state = NULL;
    assert_int_equal(done, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONNECTED(the_loop_alone_lands_a_download),
        CONNECTED(a_reply_that_a_wait_took_still_wakes_the_loop),
        CONNECTED(other_threads_lose_no_wake_up),
        CONNECTED(closing_drops_callbacks),
    };
    return fixture_run(tests, sizeof tests / sizeof *tests);
}
