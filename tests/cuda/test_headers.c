/* Holds our CUDA driver and NVRTC declarations against the toolkit's headers. */
#include "daemon/device/cuda/green.h"
#include "daemon/device/cuda/structs.h"
#include "daemon/device/hip.h"
#undef fail /* cmocka has its own */

#include "tests/cuda/ours.h"
#include "tests/rocm/declarations.h"

#include <cuda.h>
#include <stdlib.h>

/* NVRTC takes `const char *const *` where hipRTC takes `const char **`; they are passed alike. */
#define const
#include <nvrtc.h>

static void test_compiler_functions(void **state) {
    (void)state;
    typedef nvrtcProgram hiprtcProgram;
#define RTC_FUNCTION(name, nvidia_name, parameters)                                                \
    assert_declared_as(nvidia_name, nvrtcResult parameters);
#include "daemon/device/rtc_functions.def"
    assert_value(NVRTC_SUCCESS, 0);
}
#undef const

static void test_functions(void **state) {
    (void)state;
#define CUDA_FUNCTION(name, parameters) assert_declared_as(name, CUresult parameters);
#include "daemon/device/cuda/driver_functions.def"
}

static void test_constants(void **state) {
    (void)state;
#define CUDA_CONSTANT(name, value) assert_value(name, value);
#define CUDA_TWIN(name, twin) assert_value(name, twin);
#include "daemon/device/cuda/driver_constants.def"
}

static void test_type_sizes(void **state) {
    (void)state;
#define X(theirs, ours) assert_value(sizeof(theirs), our_size_of_##theirs);
    RESTATED_TYPES(X)
}

#define assert_field(theirs, ours)                                                                 \
    assert_value(offsetof(CUDA_MEMCPY2D, theirs), offsetof(struct cuda_copy_2d, ours))

static void test_copy_2d_layout(void **state) {
    (void)state;
    assert_field(srcXInBytes, from.x);
    assert_field(srcY, from.y);
    assert_field(srcMemoryType, from.memory_type);
    assert_field(srcHost, from.host);
    assert_field(srcDevice, from.device);
    assert_field(srcArray, from.array);
    assert_field(srcPitch, from.pitch);
    assert_field(dstXInBytes, to.x);
    assert_field(dstY, to.y);
    assert_field(dstMemoryType, to.memory_type);
    assert_field(dstHost, to.host);
    assert_field(dstDevice, to.device);
    assert_field(dstArray, to.array);
    assert_field(dstPitch, to.pitch);
    assert_field(WidthInBytes, width);
    assert_field(Height, height);
    assert_value(sizeof(CUmemorytype), sizeof(int));
}

#define assert_node_field(theirs, ours)                                                            \
    assert_value(offsetof(CUDA_KERNEL_NODE_PARAMS, theirs), offsetof(struct cuda_kernel_node, ours))

static void test_kernel_node_layout(void **state) {
    (void)state;
    assert_node_field(func, function);
    assert_node_field(gridDimX, grid);
    assert_node_field(blockDimX, block);
    assert_node_field(sharedMemBytes, shared_bytes);
    assert_node_field(kernelParams, arguments);
    assert_node_field(extra, extra);
}

static void test_green_contexts(void **state) {
    (void)state;
#if CUDA_VERSION >= 12040
    assert_value(sizeof(CUdevResource), sizeof(struct green_resource));
    assert_value(_Alignof(struct green_resource) % _Alignof(CUdevResource), 0);
    assert_value(offsetof(CUdevResource, type), offsetof(struct green_resource, type));
    assert_value(sizeof(CUdevResourceType), sizeof(int));
    assert_value(CU_DEV_RESOURCE_TYPE_SM, GREEN_RESOURCE_TYPE_SM);
    assert_value(CU_GREEN_CTX_DEFAULT_STREAM, GREEN_DEFAULT_STREAM);
    assert_value(CUDA_ERROR_NOT_SUPPORTED, GREEN_NOT_SUPPORTED);
#else
    print_message("cuda.h has green contexts from version 12.4 on\n");
    skip();
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_functions),      cmocka_unit_test(test_compiler_functions),
        cmocka_unit_test(test_constants),      cmocka_unit_test(test_type_sizes),
        cmocka_unit_test(test_copy_2d_layout), cmocka_unit_test(test_kernel_node_layout),
        cmocka_unit_test(test_green_contexts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
