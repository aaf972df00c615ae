// An ordinary HIP program that checks all it holds, once for each line of its input.
#include "tests/hip/check.h"

#include <vector>

constexpr unsigned count = 5000;

__device__ unsigned total;
__constant__ unsigned factor;

struct Arrays {
    unsigned *values, *pinned, *managed;
};

__global__ void step(const Arrays *arrays) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        arrays->values[i] = arrays->values[i] * factor + *arrays->managed;
    if (i == 0)
        *arrays->pinned = ++total;
}

TEST(it_keeps_everything) {
    std::vector<unsigned> expected(count), found(count);
    const size_t size = count * sizeof(unsigned);
    const unsigned odd = random_number() | 1;
    random_fill(expected.data(), size);
    Arrays arrays = {}, *on_device = nullptr;
    hipStream_t stream = nullptr;
    OK(hipStreamCreate(&stream));
    OK(hipMalloc(&arrays.values, size));
    OK(hipHostMalloc(&arrays.pinned, sizeof(unsigned)));
    OK(hipMallocManaged(&arrays.managed, sizeof(unsigned)));
    OK(hipMalloc(&on_device, sizeof arrays));
    OK(hipMemcpy(on_device, &arrays, sizeof arrays, hipMemcpyHostToDevice));
    OK(hipMemcpy(arrays.values, expected.data(), size, hipMemcpyHostToDevice));
    OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &odd, sizeof odd));

    hipGraph_t graph = nullptr;
    hipGraphExec_t exec = nullptr;
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    step<<<count / 256 + 1, 256, 0, stream>>>(on_device);
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));

    char line[16];
    for (unsigned round = 1; fgets(line, sizeof line, stdin); round++) {
        *arrays.managed = random_number();
        for (unsigned &value : expected)
            value = value * odd + *arrays.managed;
        unsigned counted = 0;
        OK(hipGraphLaunch(exec, stream));
        OK(hipMemcpy(found.data(), arrays.values, size, hipMemcpyDeviceToHost));
        OK(hipMemcpyFromSymbol(&counted, HIP_SYMBOL(total), sizeof counted));
        CHECK(found == expected && counted == round && *arrays.pinned == round);
        puts("right");
        fflush(stdout);
    }
}
