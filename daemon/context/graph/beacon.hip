extern "C" __global__ void beacon(volatile unsigned *word, unsigned value) {
    __threadfence_system();
    *word = value;
}
