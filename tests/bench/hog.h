/* The workloads of the arithmetic kernel. */
#pragma once

#include "tests/bench/workload.h"

/* Keeps the device full. A step ends whenever a kernel does. */
void hog_prepare(const struct workload_sizes *sizes);
void hog_step(const struct workload_sizes *sizes);
void hog_check(const struct workload_sizes *sizes);

/* The rounds for which a kernel of `sizes->hog_blocks` lasts that long. */
uint64_t hog_rounds_in(const struct workload_sizes *sizes, uint64_t nanoseconds);

/* Uploads, computes, downloads and compares. Failed calls and wrong bytes are only counted. */
void bystander_prepare(const struct workload_sizes *sizes);
void bystander_step(const struct workload_sizes *sizes);
void bystander_check(const struct workload_sizes *sizes);
uint64_t bystander_wrong_bytes(void);
