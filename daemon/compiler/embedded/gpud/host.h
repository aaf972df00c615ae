/* Just enough of the host's side for libclang to tell which instances a program launches. Nothing
 * is compiled with this, and what it lacks only makes errors that are ignored.
 *
 * libclang warns of each use of something deprecated as it parses, even in a statement that it then
 * drops and in the instances of templates. prune/ reads those warnings. */
#pragma once

#undef __global__
#define __global__ __attribute__((global, deprecated("gpud kernel")))

/* What <<<>>> calls, by the version of clang. */
extern "C" int hipConfigureCall(...);
extern "C" int __hipPushCallConfiguration(...);

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) kernel<<<1, 1>>>(__VA_ARGS__)
#define hipExtLaunchKernelGGL(kernel, grid, block, shared, stream, start, stop, flags, ...)        \
    kernel<<<1, 1>>>(__VA_ARGS__)

struct __gpud_any {
    __gpud_any(...);
};
template <class Kernel>
int hipLaunchKernel(Kernel, __gpud_any, __gpud_any, __gpud_any, __gpud_any = {}, __gpud_any = {});
#define hipLaunchCooperativeKernel hipLaunchKernel
#define cudaLaunchKernel hipLaunchKernel
#define cudaLaunchCooperativeKernel hipLaunchKernel

typedef hipStream_t cudaStream_t;
typedef hipEvent_t cudaEvent_t;
typedef hipError_t cudaError_t;
constexpr hipStream_t hipStreamDefault = nullptr, hipStreamPerThread = nullptr,
                      cudaStreamDefault = nullptr, cudaStreamPerThread = nullptr;

/* prune/outline.c knows these names. */
namespace std {
template <class T, class...> struct vector {
    vector(...);
    T *data() const;
    T &operator[](size_t) const;
    size_t size() const;
};

struct string {
    string(...);
};
} // namespace std
