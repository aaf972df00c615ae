#include "tests/rocm/ours.h"

#include "daemon/device/rocm/rocm.h"
#include "daemon/device/rtc.h"

#define X(type) const size_t our_size_of_##type = sizeof(type);
RESTATED_TYPES(X)
#undef X

#define X(field) const size_t our_offset_of_##field = offsetof(hipKernelNodeParams, field);
NODE_FIELDS(X)
#undef X

const struct properties_layout our_rocm5_properties = {ROCM5_PROPERTIES_SIZE, ROCM5_ARCH_OFFSET};
const struct properties_layout our_rocm6_properties = {ROCM6_PROPERTIES_SIZE, ROCM6_ARCH_OFFSET};
