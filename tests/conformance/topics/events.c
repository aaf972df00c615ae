/* Events. Times are only compared with each other, never with a clock. */
#include "suite.h"

static double elapsed(gpud_event from, gpud_event to) {
    double milliseconds = -1;
    assert_ok(gpud_event_elapsed(gpu, from, to, &milliseconds));
    return milliseconds;
}

TEST(an_event_finishes_with_the_work_before_it) {
    gpud_stream stream = new_stream(0);
    gpud_event start = new_event(0), stop = new_event(0);
    assert_ok(gpud_event_record(gpu, start, stream));
    gate_close(stream);
    assert_ok(gpud_event_record(gpu, stop, stream));
    double milliseconds = -1;
    assert_fails(GPUD_NOT_READY, "", gpud_event_elapsed(gpu, start, stop, &milliseconds));
    assert_close(milliseconds, -1, 0);
    gate_open();
    assert_ok(gpud_stream_wait(gpu, stream));
    assert_true(elapsed(start, stop) > 0);
}

TEST(a_launch_records_its_events_in_order) {
    const size_t count = scaled(100000, 100);
    gpud_buffer buffer = new_buffer(count * sizeof(uint32_t));
    gpud_event before = new_event(0), start = new_event(0), stop = new_event(0);
    gpud_event after = new_event(0);
    /* The second round records the same events again. */
    for (int round = 0; round < 2; round++) {
        assert_ok(gpud_event_record(gpu, before, GPUD_DEFAULT_STREAM));
        launch(kernel("basics", "advance"), SHAPE(.threads = {count}, .start = start, .stop = stop),
               ARGS(BUFFER(buffer), gpud_arg_uint(count), gpud_arg_uint(1)));
        assert_ok(gpud_event_record(gpu, after, GPUD_DEFAULT_STREAM));
        assert_ok(gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM));
        assert_true(elapsed(before, start) >= 0);
        assert_true(elapsed(start, stop) >= 0);
        assert_true(elapsed(before, after) >= elapsed(start, stop));
    }
}

TEST(an_event_without_a_time_has_none_to_give) {
    gpud_event timed = 0, untimed = new_event(GPUD_EVENT_NO_TIMING), unrecorded = new_event(0);
    assert_ok(gpud_event_create(gpu, NULL, &timed));
    release_later(gpud_event_destroy, timed);
    assert_ok(gpud_event_record(gpu, timed, GPUD_DEFAULT_STREAM));
    assert_ok(gpud_event_record(gpu, untimed, GPUD_DEFAULT_STREAM));
    assert_ok(gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM));
    double milliseconds = 0;
    assert_fails(GPUD_INVALID_ARGUMENT, decimal(untimed),
                 gpud_event_elapsed(gpu, timed, untimed, &milliseconds));
    assert_fails(GPUD_INVALID_ARGUMENT, decimal(unrecorded),
                 gpud_event_elapsed(gpu, unrecorded, timed, &milliseconds));
}

TEST(an_event_may_be_destroyed_while_it_is_queued) {
    gpud_event event = new_event(0);
    gate_close(GPUD_DEFAULT_STREAM);
    assert_ok(gpud_event_record(gpu, event, GPUD_DEFAULT_STREAM));
    assert_ok(gpud_event_destroy(gpu, event));
    gate_open();
    assert_usable();
    assert_ok(gpud_event_record(gpu, event, GPUD_DEFAULT_STREAM));
    assert_fails(GPUD_INVALID_ID, decimal(event), gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM));
}

TOPIC(events, CASE(an_event_finishes_with_the_work_before_it),
      CASE(a_launch_records_its_events_in_order), CASE(an_event_without_a_time_has_none_to_give),
      CASE(an_event_may_be_destroyed_while_it_is_queued));
