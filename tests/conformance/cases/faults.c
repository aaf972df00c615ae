/* A kernel that faults, and which clients lose their work with it. */
#include "suite.h"

static gpud_status store_through(gpud_connection *connection, gpud_arg pointer) {
    gpud_module module = 0;
    gpud_kernel store = 0;
    assert_ok(gpud_compile_file(connection, kernel_path("fault"), NULL, &module));
    assert_ok(gpud_kernel_find(connection, module, NULL, &store));
    assert_ok(gpud_launch(connection, store, SHAPE(.threads = {1}), &pointer, 1));
    return gpud_stream_wait(connection, GPUD_DEFAULT_STREAM);
}

static void check_works(gpud_connection *connection) {
    gpud_buffer buffer = 0;
    int value = 0;
    assert_ok(gpud_alloc(connection, sizeof value, &buffer));
    assert_ok(store_through(connection, BUFFER(buffer)));
    assert_ok(gpud_read(connection, &value, buffer, 0, sizeof value));
    assert_int_equal(value, 1);
}

static void require_bad_accesses_to_fault(void) {
    require_real_faults();
    if (settings.check)
        skip_because("a check skips the access that would fault");
}

TEST(a_fault_in_an_isolated_context_harms_no_one_else) {
    require_bad_accesses_to_fault();
    const void *data = random_bytes(KIB);
    gpud_buffer kept = upload(data, KIB), buffer = 0;
    gpud_connection *doomed = new_connection(GPUD_CONNECT_ISOLATE);
    assert_fails(GPUD_CONTEXT_LOST, "store_through", store_through(doomed, BUFFER(0)));
    assert_fails(GPUD_CONTEXT_LOST, "store_through", gpud_alloc(doomed, 1, &buffer));
    assert_holds(kept, data, KIB);
    assert_usable();
}

TEST(a_fault_spares_the_idle_and_its_culprit_recovers) {
    require_bad_accesses_to_fault();
    const char *name = text("conformance-%u", random_below(UINT32_MAX));
    gpud_connection *culprit = join_context(name), *bystander = join_context(name);
    const void *data = random_bytes(MIB);
    gpu = culprit;
    gpud_buffer culprits = upload(data, MIB);
    gpu = bystander;
    gpud_buffer bystanders = upload(data, MIB), buffer = 0;
    uint64_t address = address_of(bystanders);
    assert_fails(GPUD_CONTEXT_LOST, "store_through", store_through(culprit, BUFFER(0)));
    assert_fails(GPUD_CONTEXT_LOST, "store_through", gpud_alloc(culprit, 1, &buffer));
    check_works(join_context(name));
    if (!(device->flags & GPUD_DEVICE_PROTECTS)) {
        assert_fails(GPUD_CONTEXT_LOST, "", gpud_alloc(bystander, 1, &buffer));
        assert_fails(GPUD_CONTEXT_LOST, "", gpud_recover(culprit, NULL));
        return;
    }
    assert_holds(bystanders, data, MIB);
    assert_int_equal(address_of(bystanders), address);
    check_works(bystander);

    const gpud_recovery_info *report = NULL;
    assert_ok(gpud_recover(culprit, &report));
    free_info_later(report);
    assert_int_equal(report->half_done_count, 1);
    assert_string_equal(report->half_done[0]->what, "kernel 'store_through'");
    assert_int_equal(report->dropped + report->lost_count, 0);
    gpu = culprit;
    assert_holds(culprits, data, MIB);
    check_works(culprit);
}

GROUP(faults, CASE(a_fault_in_an_isolated_context_harms_no_one_else),
      CASE(a_fault_spares_the_idle_and_its_culprit_recovers));
