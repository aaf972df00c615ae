/* Buffers and events that clients publish for each other. */
#include "suite.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PUBLISH(...) (&(gpud_publish_options){sizeof(gpud_publish_options), __VA_ARGS__})

static gpud_buffer open_buffer(const char *name) {
    gpud_buffer buffer = 0;
    assert_ok(gpud_buffer_open(gpu, name, &buffer));
    release_later(gpud_free, buffer);
    return buffer;
}

static const gpud_buffer_info *describe(gpud_buffer buffer) {
    const gpud_buffer_info *info = NULL;
    assert_ok(gpud_buffer_describe(gpu, buffer, &info));
    free_info_later(info);
    return info;
}

static const gpud_share *listed(const char *name) {
    gpud_connect_options options = connect_options(0);
    const gpud_share_list_info *list = NULL;
    assert_ok(gpud_share_list(&options, &list));
    free_info_later(list);
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->shares[i]->name, name) == 0)
            return list->shares[i];
    return NULL;
}

static void check_listed(const char *name, const char *context, gpud_share expected) {
    const gpud_share *share = listed(name);
    if (!share)
        fail_test("'%s' is not listed", name);
    assert_string_equal(share->label, expected.label);
    assert_string_equal(share->device, device->id);
    assert_string_equal(share->context, context);
    assert_int_equal(share->size, expected.size);
    assert_int_equal(share->flags, expected.flags);
}

static void check_missing(const char *name) {
    gpud_buffer buffer = 0;
    assert_fails(GPUD_NOT_FOUND, name, gpud_buffer_open(gpu, name, &buffer));
    assert_null(listed(name));
}

TEST(an_opened_buffer_is_the_same_memory) {
    const size_t count = scaled(10000, 100), size = count * sizeof(uint32_t);
    uint32_t *expected = random_bytes(size);
    gpud_connection *publisher = gpu;
    gpud_buffer buffer = upload(expected, size);
    const uint64_t address = address_of(buffer);
    assert_string_equal(describe(buffer)->label, "");
    const char *name = publish(buffer, PUBLISH(.label = "u32 words"));

    gpu = new_connection(0);
    gpud_buffer opened = open_buffer(name);
    const gpud_buffer_info *info = describe(opened);
    assert_int_equal(info->size, size);
    assert_null(info->mapping);
    assert_string_equal(info->label, "u32 words");
    assert_int_equal(address_of(opened), address);
    advance_on_device(opened, count, 1, GPUD_DEFAULT_STREAM);
    advance_on_host(expected, count, 1);
    assert_ok(gpud_wait_all(gpu, NULL));

    gpu = publisher;
    assert_holds(buffer, expected, size);
}

TEST(work_on_an_opened_buffer_outlives_an_orderly_disconnect) {
    const size_t count = 100, size = count * sizeof(uint32_t);
    uint32_t *expected = random_bytes(size);
    gpud_connection *publisher = gpu;
    gpud_buffer buffer = upload(expected, size);
    gpud_event start = new_event(0), end = new_event(0);
    const char *names[] = {publish(buffer, NULL), publish(start, NULL), publish(end, NULL)};
    assert_ok(gpud_wait_all(gpu, NULL));

    gpu = new_connection(0);
    gpud_buffer opened = open_buffer(names[0]);
    kernel("basics", "advance");
    assert_ok(gpud_stream_wait_event(gpu, GPUD_DEFAULT_STREAM, open_event(names[1]), 1));
    for (uint32_t i = 0; i < scaled(200, 20); i++) {
        advance_on_device(opened, count, i, GPUD_DEFAULT_STREAM);
        advance_on_host(expected, count, i);
    }
    assert_ok(gpud_event_record(gpu, open_event(names[2]), GPUD_DEFAULT_STREAM));
    close_connection(gpu);

    gpu = publisher;
    assert_ok(gpud_event_record(gpu, start, GPUD_DEFAULT_STREAM));
    assert_ok(gpud_event_wait(gpu, end, WAIT(.value = 1)));
    assert_holds(buffer, expected, size);
}

TEST(an_opened_host_buffer_is_mapped) {
    const size_t size = 5000;
    const void *data = random_bytes(size), *answer = random_bytes(size);
    struct region published = new_region(PINNED_BY_ID, data, size);
    const char *name = publish(published.ref.buffer, NULL);
    gpu = new_connection(0);
    gpud_buffer opened = open_buffer(name);
    void *mapping = describe(opened)->mapping;
    assert_same(mapping, data, size);
    memcpy(mapping, answer, size);
    assert_same(published.address, answer, size);
    assert_ok(gpud_write(gpu, opened, 0, data, size));
    assert_same(published.address, data, size);
}

TEST(a_published_buffer_lives_while_anyone_holds_it) {
    const void *data = random_bytes(KIB);
    gpud_connection *holder = gpu, *publisher = new_connection(0);
    gpu = publisher;
    gpud_buffer buffer = upload(data, KIB);
    const char *name = publish(buffer, NULL);
    gpu = holder;
    gpud_buffer first = open_buffer(name);
    assert_ok(gpud_free(publisher, buffer));
    close_connection(publisher);
    new_buffer(KIB); /* would be zeroed over it, had it been freed */
    gpud_buffer second = open_buffer(name);
    assert_ok(gpud_free(gpu, first));
    assert_holds(second, data, KIB);
    assert_ok(gpud_free(gpu, second));
    check_missing(name);
}

TEST(a_persistent_buffer_lives_until_it_is_removed) {
    const void *data = random_bytes(KIB);
    const char *context = new_name();
    gpu = join_context(context);
    const char *name = publish(upload(data, KIB), PUBLISH(.flags = GPUD_SHARE_PERSISTENT));
    close_connection(gpu);
    check_listed(name, context,
                 (gpud_share){.label = "", .size = KIB, .flags = GPUD_SHARE_PERSISTENT});

    gpu = join_context(context);
    gpud_buffer opened = open_buffer(name);
    assert_ok(gpud_unpublish(gpu, name));
    check_missing(name);
    assert_fails(GPUD_NOT_FOUND, name, gpud_unpublish(gpu, name));
    assert_holds(opened, data, KIB);
}

TEST(a_name_is_listed_with_its_context) {
    const char *context = new_name();
    gpud_connection *outsider = gpu;
    gpud_buffer buffer = 0;
    gpu = join_context(context);
    new_host_buffer(77, &buffer);
    const char *name = publish(buffer, PUBLISH(.label = "pinned"));
    const char *event_name = publish(new_event(0), NULL);
    check_listed(name, context,
                 (gpud_share){.label = "pinned", .size = 77, .flags = GPUD_SHARE_HOST});
    check_listed(event_name, context, (gpud_share){.label = "", .flags = GPUD_SHARE_EVENT});

    gpu = outsider;
    assert_fails(GPUD_NOT_FOUND, context, gpud_unpublish(gpu, name));
    assert_fails(GPUD_NOT_FOUND, context, gpud_event_open(gpu, event_name, &buffer));
    assert_ok(gpud_publish(gpu, new_buffer(1), name, NULL));
}

static void require_protection(void) {
    if (!(device->flags & GPUD_DEVICE_PROTECTS))
        skip_because("this device's driver cannot export memory");
}

TEST(a_buffer_opens_from_another_context) {
    require_protection();
    size_t size = 1 + random_below(3 * MIB);
    const void *first = random_bytes(size), *second = random_bytes(size);
    gpud_connection *reader = gpu, *owner = gpu = join_context(new_name());
    upload(first, 100);
    gpud_buffer original = upload(first, size), pinned = 0;
    memcpy(new_host_buffer(size, &pinned), second, size);
    const char *name = publish(original, NULL), *pinned_name = publish(pinned, NULL);

    gpu = reader;
    gpud_buffer opened = open_buffer(name), opened_pinned = open_buffer(pinned_name);
    assert_holds(opened, first, size);
    assert_ok(gpud_copy(gpu, gpud_at(opened, 0), gpud_at(opened_pinned, 0), size));
    gpu = owner;
    assert_holds(original, second, size);

    /* The borrower keeps it, whatever its owner does. */
    assert_ok(gpud_free(gpu, original));
    upload(first, size);
    close_connection(owner);
    gpu = reader;
    assert_holds(opened, second, size);
}

static void check_cannot_write(const char *name, const void *data, size_t size) {
    gpud_buffer opened = open_buffer(name), other = new_buffer(size);
    assert_holds(opened, data, size);
    assert_fails(GPUD_DENIED, "read-only", gpud_write(gpu, opened, 0, "x", 1));
    assert_fails(GPUD_DENIED, "read-only", gpud_fill(gpu, gpud_at(opened, 0), 1, 8, size));
    assert_fails(GPUD_DENIED, "read-only",
                 gpud_copy(gpu, gpud_at(opened, 0), gpud_at(other, 0), size));
    if (!settings.small && !settings.check) {
        gpud_arg pointer = BUFFER(opened);
        assert_ok(
            gpud_launch(gpu, kernel("fault", "store_through"), SHAPE(.threads = {1}), &pointer, 1));
        assert_fails(GPUD_CONTEXT_LOST, "store_through", gpud_wait_all(gpu, NULL));
        assert_ok(gpud_recover(gpu, NULL));
    }
    assert_holds(opened, data, size);
}

TEST(nobody_writes_a_read_only_buffer) {
    require_protection();
    const size_t sizes[] = {4 + random_below(KIB), 2 * MIB + random_below(MIB)};
    const char *context = new_name();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const void *data = random_bytes(sizes[i]);
        gpud_connection *owner = gpu = join_context(context);
        gpud_buffer neighbour = new_buffer(100), original = upload(data, sizes[i]);
        const char *name = publish(original, PUBLISH(.flags = GPUD_SHARE_READ_ONLY));
        gpu = join_context(context);
        check_cannot_write(name, data, sizes[i]);
        gpu = new_connection(GPUD_CONNECT_ISOLATE);
        check_cannot_write(name, data, sizes[i]);
        gpu = owner;
        assert_holds(original, data, sizes[i]);
        assert_ok(gpud_write(gpu, neighbour, 0, data, 4));
    }
}

TEST(read_only_waits_for_earlier_work) {
    require_protection();
    const size_t size = scaled(8 * MIB, KIB) + 4;
    const void *data = random_bytes(size);
    gpud_buffer source = upload(data, size), buffer = new_buffer(size);
    gpud_stream stream = new_stream(GPUD_STREAM_NON_BLOCKING);
    for (uint32_t i = 0; i < 20; i++)
        assert_ok(gpud_fill_async(gpu, gpud_at(buffer, 0), i, 32, size / 4, stream));
    assert_ok(gpud_copy_async(gpu, gpud_at(buffer, 0), gpud_at(source, 0), size, stream));
    assert_holds(open_buffer(publish(buffer, PUBLISH(.flags = GPUD_SHARE_READ_ONLY))), data, size);
}

TEST(a_taken_name_is_refused_until_it_is_freed) {
    const void *data = random_bytes(100);
    const char *name = publish(new_buffer(1), NULL);
    gpud_buffer rival = upload(data, 100);
    assert_fails(GPUD_EXISTS, name, gpud_publish(gpu, rival, name, NULL));
    assert_fails(GPUD_EXISTS, name, gpud_publish(gpu, new_event(0), name, NULL));
    assert_ok(gpud_unpublish(gpu, name));
    assert_ok(gpud_publish(gpu, rival, name, NULL));
    assert_holds(open_buffer(name), data, 100);
}

TEST(senseless_publications_are_refused) {
    gpud_buffer buffer = new_buffer(1);
    gpud_event event = new_event(0);
    gpud_stream stream = new_stream(0);
    const char *name = new_name(), *too_long = memset(zeros(257), 'n', 256);
    assert_fails(GPUD_INVALID_ARGUMENT, "name", gpud_publish(gpu, buffer, "", NULL));
    assert_fails(GPUD_INVALID_ARGUMENT, "255", gpud_publish(gpu, buffer, too_long, NULL));
    assert_fails(GPUD_INVALID_ARGUMENT, "255",
                 gpud_publish(gpu, buffer, name, PUBLISH(.label = too_long)));
    assert_fails(GPUD_INVALID_ARGUMENT, "persistent",
                 gpud_publish(gpu, event, name, PUBLISH(.flags = GPUD_SHARE_PERSISTENT)));
    assert_fails(GPUD_INVALID_ID, decimal(stream), gpud_publish(gpu, stream, name, NULL));
    check_missing(name);

    uint64_t opened = 0;
    assert_int_not_equal(gpud_event_open(gpu, publish(buffer, NULL), &opened), GPUD_OK);
    assert_contains(gpud_error_message(), "buffer");
    assert_int_not_equal(gpud_buffer_open(gpu, publish(event, NULL), &opened), GPUD_OK);
    assert_contains(gpud_error_message(), "event");
    assert_int_equal(opened, 0);
}

TEST(a_wait_for_a_count_holds_until_that_record_is_done) {
    gpud_connection *publisher = gpu;
    gpud_event event = new_event(0);
    const char *name = publish(event, NULL);
    gpud_connection *subscriber = gpu = new_connection(0);
    struct counter counter = new_counter();
    gpud_event opened = open_event(name);
    assert_ok(gpud_stream_wait_event(gpu, GPUD_DEFAULT_STREAM, opened, 2));
    counter_advance(&counter, GPUD_DEFAULT_STREAM);
    assert_fails(GPUD_NOT_READY, "",
                 gpud_event_wait(gpu, opened, WAIT(.flags = GPUD_WAIT_POLL, .value = 1)));
    assert_fails(GPUD_TIMED_OUT, "",
                 gpud_event_wait(gpu, opened, WAIT(.timeout_microseconds = 5000, .value = 1)));

    gpu = publisher;
    assert_ok(gpud_event_record(gpu, event, GPUD_DEFAULT_STREAM));
    gate_close(GPUD_DEFAULT_STREAM);
    assert_ok(gpud_event_record(gpu, event, GPUD_DEFAULT_STREAM));

    gpu = subscriber;
    assert_ok(gpud_event_wait(gpu, opened, WAIT(.value = 1)));
    assert_fails(GPUD_TIMED_OUT, "",
                 gpud_event_wait(gpu, opened, WAIT(.timeout_microseconds = 5000, .value = 2)));
    assert_fails(GPUD_NOT_READY, "", gpud_stream_query(gpu, GPUD_DEFAULT_STREAM));
    assert_int_equal(*counter.actual, 0);
    gate_open();
    counter_check(&counter, GPUD_DEFAULT_STREAM);
    assert_ok(gpud_event_wait(gpu, opened, WAIT(.flags = GPUD_WAIT_POLL, .value = 1)));
}

/* In a child: a connection of its own, with an event that it has published. */
static bool child_publish_event(const char *name, gpud_event *event) {
    gpud_connect_options options = connect_options(0);
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && went_well(gpud_connect(&options, &gpu)) &&
           went_well(gpud_event_create(gpu, NULL, event)) &&
           went_well(gpud_publish(gpu, *event, name, NULL));
}

TEST(a_wait_for_a_count_fails_when_the_publisher_dies) {
    const char *name = new_name();
    struct counter counter = new_counter();
    gpud_stream stream = new_stream(GPUD_STREAM_NON_BLOCKING);
    gpud_event event = 0;
    pid_t child = fork();
    if (child == 0) {
        if (child_publish_event(name, &event) && went_well(gpud_event_record(gpu, event, 0)))
            pause();
        _exit(1);
    }
    assert_true(child > 0);
    event = open_event(name);
    assert_ok(gpud_event_wait(gpu, event, WAIT(.value = 1)));
    assert_ok(gpud_stream_wait_event(gpu, stream, event, 2));
    advance_on_device(counter.buffer, 1, 1, stream);
    gpud_status held = gpud_stream_wait_for(gpu, stream, 5000);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(held, GPUD_TIMED_OUT);
    assert_fails(GPUD_CANCELLED, "publisher", gpud_event_wait(gpu, event, WAIT(.value = 2)));
    assert_fails(GPUD_CANCELLED, "publisher", gpud_stream_wait(gpu, stream));
    assert_ok(gpud_event_wait(gpu, event, WAIT(.value = 1)));
    counter_check(&counter, stream);
}

/* One frame's room on the device, and two counters: of the frames made, and of those taken. */
struct channel {
    const char *frame, *made, *taken;
    uint32_t frames, words;
};

static bool produce(struct channel channel) {
    gpud_event made = 0, taken = 0;
    gpud_buffer frame = 0;
    gpud_module module = 0;
    gpud_kernel advance = 0;
    bool passed = child_publish_event(channel.made, &made) &&
                  went_well(gpud_event_open(gpu, channel.taken, &taken)) &&
                  went_well(gpud_buffer_open(gpu, channel.frame, &frame)) &&
                  went_well(gpud_compile_file(gpu, kernel_path("basics"), NULL, &module)) &&
                  went_well(gpud_kernel_find(gpu, module, "advance", &advance));
    for (uint32_t number = 1; passed && number <= channel.frames; number++)
        passed = went_well(gpud_launch(
                     gpu, advance, SHAPE(.threads = {channel.words}),
                     ARGS(BUFFER(frame), gpud_arg_uint(channel.words), gpud_arg_uint(number)))) &&
                 went_well(gpud_event_record(gpu, made, GPUD_DEFAULT_STREAM)) &&
                 went_well(gpud_stream_wait_event(gpu, GPUD_DEFAULT_STREAM, taken, number));
    return passed && went_well(gpud_wait_all(gpu, NULL));
}

TEST(a_producer_process_passes_frames_to_a_consumer) {
    const uint32_t words = (uint32_t)scaled(1024, 64);
    const size_t size = words * sizeof(uint32_t);
    uint32_t *expected = random_bytes(size);
    gpud_buffer frame = upload(expected, size);
    gpud_event taken = new_event(GPUD_EVENT_NO_TIMING);
    struct channel channel = {publish(frame, NULL), new_name(), publish(taken, NULL),
                              (uint32_t)scaled(1000, 10), words};
    gpud_buffer archive = new_buffer(channel.frames * size);
    pid_t producer = fork();
    if (producer == 0)
        _exit(produce(channel) ? 0 : 1);

    gpud_event made = open_event(channel.made);
    for (uint32_t number = 1; number <= channel.frames; number++) {
        assert_ok(gpud_stream_wait_event(gpu, GPUD_DEFAULT_STREAM, made, number));
        launch(kernel("basics", "copy_words"), SHAPE(.threads = {words}),
               ARGS(gpud_arg_buffer(archive, (number - 1) * size), BUFFER(frame),
                    gpud_arg_uint(words)));
        assert_ok(gpud_event_record(gpu, taken, GPUD_DEFAULT_STREAM));
    }
    assert_child_passed(producer);
    const char *actual = download(archive, channel.frames * size);
    for (uint32_t number = 1; number <= channel.frames; number++) {
        advance_on_host(expected, words, number);
        assert_same(actual + (number - 1) * size, expected, size);
    }
}

TEST(a_record_is_good_after_a_failed_one) {
    gpud_stream stream = new_stream(GPUD_STREAM_NON_BLOCKING);
    gpud_event event = new_event(0);
    publish(event, NULL);
    queue_mistake(new_buffer(1), 1111, stream);
    assert_ok(gpud_event_record(gpu, event, stream));
    assert_fails(GPUD_OUT_OF_RANGE, "1111", gpud_stream_wait(gpu, stream));
    assert_ok(gpud_event_record(gpu, event, stream));
    assert_ok(gpud_stream_wait(gpu, stream));
    assert_ok(gpud_event_wait(gpu, event, WAIT(.value = 2)));
}

TEST(closing_a_second_id_does_not_give_an_event_up) {
    gpud_event event = new_event(0);
    assert_ok(gpud_event_destroy(gpu, open_event(publish(event, NULL))));
    assert_fails(GPUD_NOT_READY, "",
                 gpud_event_wait(gpu, event, WAIT(.flags = GPUD_WAIT_POLL, .value = 1)));
    assert_ok(gpud_event_record(gpu, event, GPUD_DEFAULT_STREAM));
    assert_ok(gpud_event_wait(gpu, event, WAIT(.value = 1)));
}

GROUP(sharing, CASE(an_opened_buffer_is_the_same_memory), CASE(an_opened_host_buffer_is_mapped),
      CASE(work_on_an_opened_buffer_outlives_an_orderly_disconnect),
      CASE(a_published_buffer_lives_while_anyone_holds_it),
      CASE(a_persistent_buffer_lives_until_it_is_removed), CASE(a_name_is_listed_with_its_context),
      CASE(a_buffer_opens_from_another_context), CASE(nobody_writes_a_read_only_buffer),
      CASE(read_only_waits_for_earlier_work), CASE(a_taken_name_is_refused_until_it_is_freed),
      CASE(senseless_publications_are_refused),
      CASE(a_wait_for_a_count_holds_until_that_record_is_done),
      CASE(a_wait_for_a_count_fails_when_the_publisher_dies),
      CASE(a_producer_process_passes_frames_to_a_consumer),
      CASE(a_record_is_good_after_a_failed_one),
      CASE(closing_a_second_id_does_not_give_an_event_up));
