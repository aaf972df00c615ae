#pragma once

/* CUdevResource, which the driver fills and reads. */
struct green_resource {
    _Alignas(8) int type;
    unsigned char rest[140];
};

#define GREEN_RESOURCE_TYPE_SM 1
#define GREEN_DEFAULT_STREAM 1
#define GREEN_NOT_SUPPORTED 801
