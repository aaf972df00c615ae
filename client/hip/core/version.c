#include "client/hip/core/version.h"

#include "client/hip/core/device.h"
#include "proto/hip/runtime.h"

/* In the form of HIP_VERSION. */
static int hip_version(void) {
    /* 5.2.3, 6.4 and 7.2, whose types and rules the libraries follow. */
    static const int versions[] = {50221153, 60443484, 70253211};
    return versions[hip_major - 5];
}

static hipError_t get_version(int *version) {
    if (!version)
        return hipErrorInvalidValue;
    *version = hip_version();
    return hipSuccess;
}

hipError_t hipRuntimeGetVersion(int *version) {
    return hip_return(get_version(version));
}

hipError_t hipDriverGetVersion(int *version) {
    return hip_return(get_version(version));
}

hipError_t hipInit(unsigned flags) {
    int count;
    return hip_return(flags ? hipErrorInvalidValue : device_count(&count));
}
