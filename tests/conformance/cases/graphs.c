/* Graphs: replaying, changing and destroying them. */
#include "suite.h"

#include <string.h>

/* Words on the device, and what they should be. */
struct words {
    size_t count, size;
    uint32_t *expected;
    gpud_buffer buffer;
};

static struct words new_words(void) {
    const size_t count = scaled(1000, 100), size = count * sizeof(uint32_t);
    uint32_t *expected = random_bytes(size);
    return (struct words){count, size, expected, upload(expected, size)};
}

static void words_check(struct words words) {
    assert_holds(words.buffer, words.expected, words.size);
}

static gpud_stream begin_capture(void) {
    gpud_stream stream = new_stream(0);
    assert_ok(gpud_capture_begin(gpu, stream));
    return stream;
}

static gpud_graph graph_that_advances(struct words words, uint32_t addend) {
    gpud_stream stream = begin_capture();
    advance_on_device(words.buffer, words.count, addend, stream);
    return new_graph(stream);
}

/* Runs a graph that should advance the first `count` words. */
static void replay(gpud_graph graph, struct words words, size_t count, uint32_t addend) {
    assert_ok(gpud_graph_launch(gpu, graph, GPUD_DEFAULT_STREAM));
    advance_on_host(words.expected, count, addend);
}

static gpud_status update(gpud_graph graph, uint64_t node, const gpud_launch_options *options,
                          struct words words, uint32_t addend) {
    return gpud_graph_update(
        gpu, graph, node, options,
        ARGS(BUFFER(words.buffer), gpud_arg_uint(words.count), gpud_arg_uint(addend)));
}

TEST(kernels_copies_and_fills_are_recorded_and_replayed_on_any_stream) {
    struct words words = new_words();
    struct region pinned = new_region(PINNED_BY_ADDRESS, zeros(words.size), words.size);
    const uint32_t mark = (uint32_t)random_bits();
    gpud_stream stream = begin_capture();
    advance_on_device(words.buffer, words.count, 1, stream);
    assert_ok(gpud_fill_async(gpu, gpud_at(words.buffer, 0), mark, 32, 3, stream));
    advance_on_device(words.buffer, words.count, 2, stream);
    assert_ok(gpud_copy_async(gpu, pinned.ref, gpud_at(words.buffer, 0), words.size, stream));
    gpud_graph graph = new_graph(stream);
    words_check(words);
    assert_same(pinned.address, zeros(words.size), words.size);

    const gpud_stream streams[] = {stream, stream, new_stream(GPUD_STREAM_NON_BLOCKING), 0};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        assert_ok(gpud_graph_launch(gpu, graph, streams[i]));
        advance_on_host(words.expected, words.count, 1);
        words.expected[0] = words.expected[1] = words.expected[2] = mark;
        advance_on_host(words.expected, words.count, 2);
        assert_ok(gpud_stream_wait(gpu, streams[i]));
        assert_same(pinned.address, words.expected, words.size);
    }

    const char *nodes[] = {"kernel 'advance'", "a fill", "kernel 'advance'", "a copy"};
    const gpud_graph_info *info = NULL;
    assert_ok(gpud_graph_describe(gpu, graph, &info));
    free_info_later(info);
    assert_int_equal(info->node_count, COUNT_OF(nodes));
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        assert_string_equal(info->nodes[i], nodes[i]);
}

TEST(a_replay_reads_pinned_memory_as_it_is_then) {
    const size_t rows = 5, width = 30, pitch = 50;
    struct region pinned = new_region(PINNED_BY_ID, zeros(rows * pitch), rows * pitch);
    gpud_buffer buffer = new_buffer(rows * width);
    gpud_stream stream = begin_capture();
    assert_ok(gpud_copy_with(
        gpu, gpud_at(buffer, 0), pinned.ref, width,
        COPY(.stream = stream, .flags = GPUD_COPY_ASYNC, .rows = rows, .from_pitch = pitch)));
    gpud_graph graph = new_graph(stream);
    for (int round = 0; round < 2; round++) {
        const char *data = random_bytes(rows * width);
        for (size_t row = 0; row < rows; row++)
            memcpy(pinned.address + row * pitch, data + row * width, width);
        assert_ok(gpud_graph_launch(gpu, graph, stream));
        assert_holds(buffer, data, rows * width);
    }
}

TEST(replays_keep_their_place_among_other_work) {
    const uint32_t nodes = (uint32_t)scaled(50, 3);
    struct words words = new_words();
    gpud_stream stream = begin_capture();
    for (uint32_t node = 0; node < nodes; node++)
        advance_on_device(words.buffer, words.count, node, stream);
    gpud_graph graph = new_graph(stream);
    for (uint32_t round = 0; round < scaled(30, 2); round++) {
        assert_ok(gpud_graph_launch(gpu, graph, stream));
        for (uint32_t node = 0; node < nodes; node++)
            advance_on_host(words.expected, words.count, node);
        advance_on_device(words.buffer, words.count, ~round, stream);
        advance_on_host(words.expected, words.count, ~round);
    }
    words_check(words);
}

TEST(a_capture_forks_and_joins_by_event) {
    struct words left = new_words(), right = new_words();
    const size_t count = left.count, size = left.size;
    gpud_buffer result = new_buffer(size);
    gpud_event fork = new_event(0), join = new_event(GPUD_EVENT_NO_TIMING);
    gpud_stream branch = new_stream(GPUD_STREAM_NON_BLOCKING), trunk = begin_capture();
    advance_on_device(left.buffer, count, 1, trunk);
    assert_ok(gpud_copy_async(gpu, gpud_at(right.buffer, 0), gpud_at(left.buffer, 0), size, trunk));
    assert_ok(gpud_event_record(gpu, fork, trunk));
    assert_ok(gpud_stream_wait_event(gpu, branch, fork, 0));
    advance_on_device(right.buffer, count, 2, branch);
    advance_on_device(left.buffer, count, 3, trunk);
    assert_ok(gpud_event_record(gpu, join, branch));
    assert_ok(gpud_stream_wait_event(gpu, trunk, join, 0));
    assert_ok(gpud_copy_async(gpu, gpud_at(result, 0), gpud_at(right.buffer, 0), size, trunk));
    gpud_graph graph = new_graph(trunk);
    assert_ok(gpud_stream_wait(gpu, branch));
    words_check(right);

    for (size_t round = 0; round < scaled(20, 2); round++) {
        replay(graph, left, count, 1);
        memcpy(right.expected, left.expected, size);
        advance_on_host(right.expected, count, 2);
        advance_on_host(left.expected, count, 3);
        assert_holds(result, right.expected, size);
        words_check(left);
    }
}

TEST(an_empty_graph_does_nothing) {
    gpud_stream stream = begin_capture();
    assert_ok(outcome(stream, gpud_graph_launch(gpu, new_graph(stream), stream)));
}

TEST(an_update_changes_arguments_and_the_shape_if_it_gives_one) {
    struct words first = new_words(), second = new_words();
    gpud_graph graph = graph_that_advances(first, 1);
    replay(graph, first, first.count, 1);
    assert_ok(update(graph, 0, NULL, second, 2));
    replay(graph, second, second.count, 2);
    assert_ok(update(graph, 0, SHAPE(.grid = {2}, .block = {10}), second, 3));
    replay(graph, second, 20, 3);
    assert_ok(update(graph, 0, SHAPE(.flags = 0), first, 4));
    replay(graph, first, 20, 4);
    words_check(first);
    words_check(second);
}

TEST(an_update_spares_launches_that_are_queued) {
    struct words words = new_words();
    gpud_graph graph = graph_that_advances(words, 0);
    gate_close(GPUD_DEFAULT_STREAM);
    for (uint32_t addend = 0; addend < 5; addend++) {
        replay(graph, words, words.count, addend);
        assert_ok(update(graph, 0, NULL, words, addend + 1));
    }
    gate_open();
    words_check(words);
}

TEST(an_instance_has_arguments_of_its_own) {
    struct words words = new_words();
    gpud_graph graph = graph_that_advances(words, 1), instances[2] = {0};
    for (size_t i = 0; i < COUNT_OF(instances); i++) {
        assert_ok(gpud_graph_instantiate(gpu, graph, &instances[i]));
        release_later(gpud_graph_destroy, instances[i]);
    }
    assert_ok(update(instances[0], 0, NULL, words, 2));
    replay(graph, words, words.count, 1);
    assert_ok(update(graph, 0, NULL, words, 3));
    assert_ok(gpud_graph_destroy(gpu, graph));
    replay(instances[0], words, words.count, 2);
    replay(instances[1], words, words.count, 1);
    words_check(words);
}

TEST(a_bad_update_is_named_and_changes_nothing) {
    struct words words = new_words();
    gpud_buffer filled = new_buffer(1);
    gpud_stream stream = begin_capture();
    assert_ok(gpud_fill_async(gpu, gpud_at(filled, 0), 1, 8, 1, stream));
    advance_on_device(words.buffer, words.count, 1, stream);
    gpud_graph graph = new_graph(stream);
    assert_fails(GPUD_INVALID_ARGUMENT, "fill", update(graph, 0, NULL, words, 2));
    assert_fails(GPUD_OUT_OF_RANGE, "node", update(graph, 2, NULL, words, 2));
    assert_fails(GPUD_INVALID_LAUNCH, "block",
                 update(graph, 1, SHAPE(.grid = {1}, .block = {MIB}), words, 2));
    assert_fails(GPUD_INVALID_LAUNCH, "advance",
                 gpud_graph_update(gpu, graph, 1, NULL, ARGS(BUFFER(filled))));
    replay(graph, words, words.count, 1);
    words_check(words);
}

TEST(a_launch_with_other_arguments_leaves_the_graph_as_it_is) {
    enum {
        NODES = 20
    };
    struct words own = new_words(), other = new_words();
    gpud_stream stream = begin_capture();
    for (uint32_t node = 0; node < NODES; node++)
        advance_on_device(own.buffer, own.count, node, stream);
    gpud_graph graph = new_graph(stream);
    for (size_t round = 0; round < scaled(30, 2); round++) {
        gpud_arg args[NODES][3];
        gpud_node_args nodes[NODES];
        size_t count = random_bits() % (NODES + 1);
        for (uint32_t node = 0; node < NODES; node++) {
            bool is_new = node < count && random_bits() % 3;
            uint32_t addend = is_new ? (uint32_t)random_bits() : node;
            args[node][0] = BUFFER(other.buffer);
            args[node][1] = gpud_arg_uint(other.count);
            args[node][2] = gpud_arg_uint(addend);
            nodes[node] = is_new ? (gpud_node_args){args[node], 3} : (gpud_node_args){0};
            advance_on_host(is_new ? other.expected : own.expected, own.count, addend);
        }
        assert_ok(gpud_graph_launch_with(gpu, graph, stream, nodes, count));
    }
    words_check(own);
    words_check(other);
}

static gpud_status launch_and_wait(gpud_graph graph, const gpud_node_args *nodes, size_t count) {
    assert_ok(gpud_graph_launch_with(gpu, graph, GPUD_DEFAULT_STREAM, nodes, count));
    return gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM);
}

TEST(with_one_bad_argument_no_node_runs) {
    struct words words = new_words();
    gpud_buffer filled = new_buffer(1);
    gpud_stream stream = begin_capture();
    advance_on_device(words.buffer, words.count, 1, stream);
    assert_ok(gpud_fill_async(gpu, gpud_at(filled, 0), 1, 8, 1, stream));
    advance_on_device(words.buffer, words.count, 2, stream);
    gpud_graph graph = new_graph(stream);
    const gpud_node_args none = {0}, too_few = {ARGS(BUFFER(filled))};
    assert_fails(GPUD_INVALID_LAUNCH, "node 2, advance",
                 launch_and_wait(graph, (gpud_node_args[]){none, none, too_few}, 3));
    assert_fails(GPUD_INVALID_ARGUMENT, "node 1 is a fill",
                 launch_and_wait(graph, (gpud_node_args[]){none, too_few}, 2));
    assert_fails(GPUD_OUT_OF_RANGE, "no node 3", launch_and_wait(graph, (gpud_node_args[4]){0}, 4));
    const size_t many = MIB;
    assert_fails(GPUD_OVER_LIMIT, "at most",
                 gpud_graph_launch_with(gpu, graph, stream, zeros(many * sizeof none), many));
    words_check(words);
}

TEST(each_node_of_a_captured_launch_keeps_its_own_arguments_alive) {
    struct words first = new_words(), kept = new_words(), given = new_words();
    gpud_stream stream = begin_capture();
    advance_on_device(first.buffer, first.count, 1, stream);
    advance_on_device(kept.buffer, kept.count, 1, stream);
    advance_on_device(first.buffer, first.count, 1, stream);
    gpud_graph inner = new_graph(stream);
    gpud_node_args nodes[] = {
        {0}, {0}, {ARGS(BUFFER(given.buffer), gpud_arg_uint(given.count), gpud_arg_uint(2))}};
    stream = begin_capture();
    assert_ok(gpud_graph_launch_with(gpu, inner, stream, nodes, COUNT_OF(nodes)));
    gpud_graph outer = new_graph(stream);
    replay(outer, given, given.count, 2);
    words_check(given);

    assert_ok(gpud_graph_destroy(gpu, inner));
    assert_ok(update(outer, 0, NULL, first, 3));
    assert_ok(gpud_free(gpu, kept.buffer));
    assert_ok(gpud_free(gpu, given.buffer));
    assert_ok(gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM));
    gpud_buffer later[8];
    for (size_t i = 0; i < COUNT_OF(later); i++)
        later[i] = new_buffer(first.size);
    assert_ok(gpud_graph_launch(gpu, outer, GPUD_DEFAULT_STREAM));
    for (size_t i = 0; i < COUNT_OF(later); i++)
        assert_holds(later[i], zeros(first.size), first.size);
}

TEST(a_graph_keeps_alive_what_it_uses) {
    struct words by_id = new_words(), by_address = new_words();
    uint32_t count = (uint32_t)by_id.count;
    gpud_buffer results[] = {new_buffer(by_id.size), new_buffer(by_id.size)};
    uint64_t to = address_of(results[1]), from = address_of(by_address.buffer);
    gpud_module module = 0;
    assert_ok(gpud_compile_file(gpu, kernel_path("basics"), NULL, &module));
    release_later(gpud_module_unload, module);
    gpud_kernel copy = find_kernel(module, "copy_words");
    gpud_stream stream = begin_capture();
    const gpud_launch_options *shape = SHAPE(.threads = {count}, .stream = stream);
    launch(copy, shape, ARGS(BUFFER(results[0]), BUFFER(by_id.buffer), gpud_arg_uint(count)));
    assert_ok(gpud_launch_pointers(gpu, copy, shape, (void *[]){&to, &from, &count}));
    gpud_graph graph = new_graph(stream);

    assert_ok(gpud_free(gpu, by_id.buffer));
    assert_ok(gpud_free(gpu, by_address.buffer));
    assert_ok(gpud_module_unload(gpu, module));
    assert_ok(gpud_stream_destroy(gpu, stream));
    assert_ok(gpud_wait_all(gpu, NULL));
    for (int i = 0; i < 4; i++)
        new_words(); /* would take the freed memory, were that reused too soon */
    gate_close(GPUD_DEFAULT_STREAM);
    assert_ok(gpud_graph_launch(gpu, graph, GPUD_DEFAULT_STREAM));
    assert_ok(gpud_graph_destroy(gpu, graph));
    gate_open();
    assert_holds(results[0], by_id.expected, by_id.size);
    assert_holds(results[1], by_address.expected, by_address.size);
}

TEST(what_is_no_graph_is_named) {
    struct words words = new_words();
    gpud_graph stale = graph_that_advances(words, 1), instance = 0;
    assert_ok(gpud_graph_destroy(gpu, stale));
    const uint64_t ids[] = {stale, words.buffer, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *name = decimal(ids[i]);
        const gpud_graph_info *info = NULL;
        assert_fails(GPUD_INVALID_ID, name, outcome(0, gpud_graph_launch(gpu, ids[i], 0)));
        assert_fails(GPUD_INVALID_ID, name, gpud_graph_instantiate(gpu, ids[i], &instance));
        assert_fails(GPUD_INVALID_ID, name, update(ids[i], 0, NULL, words, 2));
        assert_fails(GPUD_INVALID_ID, name, gpud_graph_describe(gpu, ids[i], &info));
        assert_fails(GPUD_INVALID_ID, name, gpud_graph_destroy(gpu, ids[i]));
    }
    words_check(words);
}

GROUP(graphs, CASE(kernels_copies_and_fills_are_recorded_and_replayed_on_any_stream),
      CASE(a_replay_reads_pinned_memory_as_it_is_then),
      CASE(replays_keep_their_place_among_other_work), CASE(a_capture_forks_and_joins_by_event),
      CASE(an_empty_graph_does_nothing),
      CASE(an_update_changes_arguments_and_the_shape_if_it_gives_one),
      CASE(an_update_spares_launches_that_are_queued), CASE(an_instance_has_arguments_of_its_own),
      CASE(a_bad_update_is_named_and_changes_nothing),
      CASE(a_launch_with_other_arguments_leaves_the_graph_as_it_is),
      CASE(with_one_bad_argument_no_node_runs),
      CASE(each_node_of_a_captured_launch_keeps_its_own_arguments_alive),
      CASE(a_graph_keeps_alive_what_it_uses), CASE(what_is_no_graph_is_named));
