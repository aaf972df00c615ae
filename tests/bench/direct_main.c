/* gpud-bench-direct: the benchmark's worker that opens the device itself. */
#include "tests/bench/worker.h"

int main(int argc, char **argv) {
    return worker_main(argc - 1, argv + 1);
}
