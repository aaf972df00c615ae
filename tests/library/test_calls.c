/* What the library itself decides: options, pointers, and copies of pageable memory. */
#include "fixture.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Several chunks, and part of one. */
#define LARGE 1000003

static void options_may_be_shorter_or_longer(void **state) {
    gpud_connection *gpu = *state;
    struct {
        gpud_stream_options known;
        uint64_t newer;
    } options = {{sizeof(size_t), .flags = UINT64_MAX}};
    gpud_stream stream = 0;
    assert_ok(gpud_stream_create(gpu, &options.known, &stream));
    gpud_stream created = stream;

    options.known.struct_size = sizeof options;
    assert_status(gpud_stream_create(gpu, &options.known, &stream), GPUD_UNSUPPORTED);
    options.known.flags = 0;
    options.newer = 1;
    assert_status(gpud_stream_create(gpu, &options.known, &stream), GPUD_UNSUPPORTED);
    const size_t unreal[] = {0, 1, sizeof(size_t) + 4, SIZE_MAX};
    for (size_t i = 0; i < sizeof unreal / sizeof *unreal; i++) {
        options.known.struct_size = unreal[i];
        assert_status(gpud_stream_create(gpu, &options.known, &stream), GPUD_INVALID_ARGUMENT);
    }
    assert_int_equal(stream, created);

    options.known.struct_size = sizeof options;
    options.newer = 0;
    assert_ok(gpud_stream_create(gpu, &options.known, &stream));
    assert_true(stream > created);
}

static void null_pointers_are_errors(void **state) {
    gpud_connection *gpu = *state;
    gpud_buffer buffer = 0;
    uint64_t id;
    assert_ok(gpud_alloc(gpu, 4, &buffer));
    gpud_compile_options no_options = {sizeof no_options, .option_count = 1};
    gpud_compile_options no_headers = {sizeof no_headers, .header_count = 1};
    gpud_arg no_bytes = gpud_arg_bytes(NULL, 4), no_array = gpud_arg_out(NULL, 4);
    const gpud_status statuses[] = {
        gpud_connect(NULL, NULL),
        gpud_user_socket(NULL, 100),
        gpud_device_list(NULL, NULL),
        gpud_device_describe(gpu, NULL),
        gpud_alloc(NULL, 1, &id),
        gpud_alloc(gpu, 1, NULL),
        gpud_host_alloc(gpu, 1, &id, NULL),
        gpud_free(NULL, buffer),
        gpud_buffer_describe(gpu, buffer, NULL),
        gpud_buffer_address(gpu, gpud_at(buffer, 0), NULL),
        gpud_write(gpu, buffer, 0, NULL, 4),
        gpud_read(gpu, NULL, buffer, 0, 4),
        gpud_fill(NULL, gpud_at(buffer, 0), 0, 8, 4),
        gpud_stream_create(gpu, NULL, NULL),
        gpud_stream_wait(NULL, 0),
        gpud_stream_query(NULL, 0),
        gpud_event_create(gpu, NULL, NULL),
        gpud_event_record(NULL, 1, 0),
        gpud_event_elapsed(gpu, 1, 2, NULL),
        gpud_compile(gpu, NULL, NULL, &id),
        gpud_compile(gpu, "", NULL, NULL),
        gpud_compile(gpu, "", &no_options, &id),
        gpud_compile(gpu, "", &no_headers, &id),
        gpud_compile_file(gpu, NULL, NULL, &id),
        gpud_module_describe(gpu, 1, NULL),
        gpud_kernel_find(gpu, 1, NULL, NULL),
        gpud_kernel_describe(gpu, 1, NULL),
        gpud_launch(gpu, 1, NULL, NULL, 1),
        gpud_launch(gpu, 1, NULL, &no_bytes, 1),
        gpud_streams_wait(gpu, NULL, 1, NULL, NULL),
        gpud_reconnect(NULL),
        gpud_client_list(NULL, NULL),
        gpud_wait_all(NULL, NULL),
        gpud_stream_notify(gpu, 0, NULL, NULL),
        gpud_poll_fd(gpu, NULL),
        gpud_dispatch(NULL),
        gpud_publish(gpu, buffer, NULL, NULL),
        gpud_unpublish(gpu, NULL),
        gpud_buffer_open(gpu, NULL, &id),
        gpud_event_open(gpu, "name", NULL),
        gpud_share_list(NULL, NULL),
        gpud_build_file(NULL, "k.hip", NULL, NULL, NULL),
        gpud_module_load(gpu, NULL, 4, &id),
        gpud_module_load_file(gpu, NULL, &id),
        gpud_kernel_occupancy(gpu, 1, 1, 0, NULL),
        gpud_global_find(gpu, 1, NULL, &id),
        gpud_launch_packed(gpu, 1, NULL, NULL, 4),
        gpud_run(gpu, 1, NULL, &no_array, 1),
        gpud_output_take(gpu, NULL),
        gpud_capture_end(gpu, 0, NULL),
        gpud_graph_instantiate(gpu, 1, NULL),
        gpud_graph_update(gpu, 1, 0, NULL, NULL, 1),
        gpud_graph_launch_with(gpu, 1, 0, NULL, 1),
        gpud_graph_launch_with(gpu, 1, 0, &(gpud_node_args){NULL, 1}, 1),
        gpud_graph_describe(gpu, 1, NULL),
        gpud_convert(NULL, GPUD_TYPE_U8, &id, GPUD_TYPE_U8, 1),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        if (statuses[i] != GPUD_INVALID_ARGUMENT)
            fail_msg("call %zu gave %s", i, gpud_status_name(statuses[i]));
    gpud_disconnect(NULL);
    gpud_info_free(NULL);
    assert_ok(gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM));
    assert_non_null(strstr(gpud_error_message(), "must not be NULL"));
}

static void a_bad_copy_changes_nothing(void **state) {
    gpud_connection *gpu = *state;
    static char data[LARGE], copy[LARGE], zeros[LARGE];
    char size_text[32];
    snprintf(size_text, sizeof size_text, "%d", LARGE);
    fill_randomly(data, LARGE);
    memcpy(copy, data, LARGE);
    gpud_buffer buffer = 0;
    assert_ok(gpud_alloc(gpu, LARGE + 1, &buffer));

    assert_status(gpud_write(gpu, buffer, 2, data, LARGE), GPUD_OUT_OF_RANGE);
    assert_non_null(strstr(gpud_error_message(), size_text));
    assert_status(gpud_write(gpu, buffer, UINT64_MAX - 9, data, LARGE), GPUD_OUT_OF_RANGE);
    assert_status(gpud_read(gpu, data, buffer, 2, LARGE), GPUD_OUT_OF_RANGE);
    assert_status(gpud_read(gpu, data, buffer, 0, UINT64_MAX), GPUD_OUT_OF_RANGE);
    assert_status(gpud_read(gpu, data, buffer, LARGE, 2), GPUD_OUT_OF_RANGE);
    assert_status(gpud_read(gpu, data, buffer + 1, 0, LARGE), GPUD_INVALID_ID);
    assert_status(gpud_read(gpu, data, buffer + 1, 0, 0), GPUD_INVALID_ID);
    assert_status(gpud_write(gpu, buffer + 1, 0, data, 0), GPUD_INVALID_ID);
    assert_status(gpud_write(gpu, 0, (uintptr_t)data, zeros, LARGE), GPUD_INVALID_ID);
    assert_status(gpud_copy(gpu, gpud_host(data), gpud_host(data + 1), 2), GPUD_INVALID_ARGUMENT);
    assert_ok(gpud_copy_async(gpu, gpud_host(data), gpud_at(buffer, 2), LARGE, 0));
    assert_status(gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM), GPUD_OUT_OF_RANGE);

    assert_memory_equal(data, copy, LARGE);
    assert_ok(gpud_read(gpu, data, buffer, 1, LARGE));
    assert_memory_equal(data, zeros, LARGE);
}

static void copies_follow_a_download(void **state) {
    gpud_connection *gpu = *state;
    static char data[LARGE], first[LARGE], second[LARGE], third[LARGE];
    fill_randomly(data, LARGE);
    gpud_buffer a = 0, b = 0;
    assert_ok(gpud_alloc(gpu, LARGE, &a));
    assert_ok(gpud_alloc(gpu, LARGE, &b));
    assert_ok(gpud_copy_async(gpu, gpud_at(a, 0), gpud_host(data), LARGE, 0));
    assert_ok(gpud_copy_async(gpu, gpud_host(first), gpud_at(a, 0), LARGE, 0));
    assert_ok(gpud_copy_async(gpu, gpud_at(b, 0), gpud_host(first), LARGE, 0));
    assert_ok(gpud_copy_async(gpu, gpud_host(second), gpud_at(b, 0), LARGE, 0));
    assert_ok(gpud_copy_async(gpu, gpud_host(third), gpud_host(second), LARGE, 0));
    assert_ok(gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM));
    assert_memory_equal(third, data, LARGE);
}

static void mapped_addresses_name_their_buffer(void **state) {
    gpud_connection *gpu = *state;
    gpud_buffer buffers[8];
    void *mappings[8];
    for (size_t i = 0; i < 8; i++)
        assert_ok(gpud_host_alloc(gpu, 4096, &buffers[i], &mappings[i]));
    for (size_t i = 0; i < 8; i++) {
        uint64_t by_id = 0, by_address = 1;
        size_t offset = i % 2 ? 4095 : 0;
        gpud_ref place = gpud_host((char *)mappings[i] + offset);
        assert_ok(gpud_buffer_address(gpu, gpud_at(buffers[i], offset), &by_id));
        assert_ok(gpud_buffer_address(gpu, place, &by_address));
        assert_int_equal(by_id, by_address);
        assert_ok(gpud_free(gpu, buffers[i]));
        assert_status(gpud_buffer_address(gpu, place, &by_address), GPUD_INVALID_ID);
    }
}

static void code_is_told_from_source(void **state) {
    (void)state;
    const char *code[] = {"\177ELF", "__CLANG_OFFLOAD_BUNDLE__", "CCOB", "\x50\xed\x55\xba",
                          "//\n// made by hand\n\n /* a\n b */ .version 8.0"};
    const char *source[] = {"", "\177EL", "// .version\nint x;", "/* .version", "x.version"};
    for (size_t i = 0; i < sizeof code / sizeof *code; i++) {
        assert_true(gpud_is_code(code[i], strlen(code[i])));
        assert_false(gpud_is_code(source[i], strlen(source[i])));
    }
}

static void a_variable_can_be_found_again_after_a_free(void **state) {
    gpud_connection *gpu = *state;
    gpud_module module = 0;
    gpud_buffer first = 0, second = 0;
    int value = 0;
    assert_ok(
        gpud_compile(gpu, "__device__ int v = 7; __global__ void k() { v++; }", NULL, &module));
    assert_ok(gpud_global_find(gpu, module, "v", &first));
    assert_ok(gpud_global_find(gpu, module, "v", &second));
    assert_int_equal(first, second);
    assert_ok(gpud_free(gpu, first));
    assert_ok(gpud_global_read(gpu, gpud_host(&value), module, "v", 0, sizeof value, NULL));
    assert_int_equal(value, 7);
    assert_ok(gpud_module_unload(gpu, module));
    assert_status(gpud_global_find(gpu, module, "v", &first), GPUD_INVALID_ID);
}

static void reconnecting_ends_the_old_ids(void **state) {
    gpud_connection *gpu = *state;
    gpud_buffer old = 0;
    assert_ok(gpud_alloc(gpu, 1, &old));
    assert_ok(gpud_reconnect(&gpu));
    *state = gpu;
    assert_true(round_trip(gpu, GPUD_DEFAULT_STREAM, LARGE));
    assert_status(gpud_free(gpu, old), GPUD_INVALID_ID);
}

static void an_export_gives_the_size_and_whether_it_is_read_only(void **state) {
    gpud_connection *gpu = *state;
    for (uint64_t is_read_only = 0; is_read_only < 2; is_read_only++) {
        gpud_publish_options options = {sizeof options,
                                        .flags = is_read_only * GPUD_SHARE_READ_ONLY};
        const gpud_export_info *info = NULL;
        gpud_buffer buffer = 0;
        int fd = -1;
        assert_ok(gpud_alloc(gpu, LARGE + is_read_only, &buffer));
        assert_ok(gpud_publish(gpu, buffer, "exported", &options));
        assert_ok(gpud_buffer_export(gpu, buffer, &fd, &info));
        assert_int_equal(info->size, LARGE + is_read_only);
        assert_int_equal(info->flags, is_read_only * GPUD_BUFFER_READ_ONLY);
        gpud_info_free(info);
        close(fd);
        assert_ok(gpud_unpublish(gpu, "exported"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONNECTED(options_may_be_shorter_or_longer),
        CONNECTED(null_pointers_are_errors),
        CONNECTED(a_bad_copy_changes_nothing),
        CONNECTED(copies_follow_a_download),
        CONNECTED(mapped_addresses_name_their_buffer),
        CONNECTED(reconnecting_ends_the_old_ids),
        CONNECTED(an_export_gives_the_size_and_whether_it_is_read_only),
        cmocka_unit_test(code_is_told_from_source),
        CONNECTED(a_variable_can_be_found_again_after_a_free),
    };
    return fixture_run(tests, sizeof tests / sizeof *tests);
}
