/* Holds our HIP and hipRTC declarations against ROCm's headers. */
#include "tests/rocm/declarations.h"
#include "tests/rocm/ours.h"

#include <hip/hip_runtime_api.h>
#include <stdlib.h>

/* Releases disagree on `const char **` and `const char *const *`, which are passed alike. */
#define const
#include <hip/hiprtc.h>

static void test_compiler_functions(void **state) {
    (void)state;
#define RTC_FUNCTION(name, nvidia_name, parameters)                                                \
    assert_declared_as(name, hiprtcResult parameters);
#include "daemon/device/rtc_functions.def"
    assert_value(HIPRTC_SUCCESS, 0);
}
#undef const

static void test_functions(void **state) {
    (void)state;
#define HIP_FUNCTION(result, name, parameters) assert_declared_as(name, result parameters);
#include "daemon/device/hip_functions.def"
}

static void test_constants(void **state) {
    (void)state;
#define HIP_CONSTANT(name, value) assert_value(name, value);
#include "daemon/device/hip_constants.def"
}

static void test_type_sizes(void **state) {
    (void)state;
#define X(type) assert_value(sizeof(type), our_size_of_##type);
    RESTATED_TYPES(X)
#undef X
}

static void test_kernel_node_layout(void **state) {
    (void)state;
#define X(field) assert_value(offsetof(hipKernelNodeParams, field), our_offset_of_##field);
    NODE_FIELDS(X)
#undef X
}

static void test_properties_layout(void **state) {
    (void)state;
    struct properties_layout ours =
        HIP_VERSION_MAJOR >= 6 ? our_rocm6_properties : our_rocm5_properties;
    assert_value(sizeof(hipDeviceProp_t), ours.size);
    assert_value(offsetof(hipDeviceProp_t, gcnArchName), ours.arch_offset);
    assert_declared_as(hipGetDeviceProperties, hipError_t(hipDeviceProp_t *, int));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_functions),         cmocka_unit_test(test_compiler_functions),
        cmocka_unit_test(test_constants),         cmocka_unit_test(test_type_sizes),
        cmocka_unit_test(test_properties_layout), cmocka_unit_test(test_kernel_node_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
