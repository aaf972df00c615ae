/* A provider is a source of algorithms: gpud's own kernels, or a vendor's library.
 *
 * It holds each problem in a solver. Different solvers may be used by different threads at once.
 * STATUS_UNSUPPORTED says that it will never do a thing; other errors may pass. */
#pragma once

#include "daemon/device/hip.h"
#include "proto/convolution/problem.h"

#define LIBRARY_TEXT_SIZE 64
/* More algorithms than gpud and any one vendor have together. */
#define TRIAL_LIMIT 20

/* Addresses as kernels see them. */
struct operands {
    const void *input, *weights;
    void *output;
    void *workspace;
    size_t workspace_size;
};

/* A provider's own state follows it. */
struct solver {
    const struct provider *provider;
    struct problem problem;
    /* By algorithm: the library's id of the code that it runs, from a search in any process. */
    uint64_t solutions[TRIAL_LIMIT];
};

struct provider {
    const char *name;
    const char *device_kind;
    bool is_blas;                  /* it multiplies matrices, and does nothing else */
    const char *const *algorithms; /* their names by number, with gaps */
    unsigned algorithm_count;
    unsigned alignment;    /* of a tensor's address; 0 for that of its type */
    size_t solver_size;    /* with `struct solver` */
    size_t private_memory; /* a guess at the device memory that a solver takes for itself */

    /* Needs no device. Fills in the name and version; STATUS_NOT_FOUND if it is not installed. */
    bool (*load)(char library[LIBRARY_TEXT_SIZE], struct error *error);
    /* STATUS_UNSUPPORTED if the provider does not take such a problem. */
    bool (*open)(struct solver *solver, struct error *error);
    /* Takes a half-opened solver. Optional. */
    void (*close)(struct solver *solver);
    /* For a library that has several solutions for an algorithm; only the search process calls
     * these. `search` fills in the solver's, and may write the output. If it gets less workspace
     * than `query_search` has asked for, it goes by the library's estimates. Optional. */
    bool (*query_search)(struct solver *solver, uint64_t *size, struct error *error);
    bool (*search)(struct solver *solver, const struct operands *operands, hipStream_t stream,
                   struct error *error);
    /* The algorithm's workspace. Fails if it does not take the problem. */
    bool (*query)(struct solver *solver, unsigned algorithm, uint64_t *size, struct error *error);
    /* Queues the work. A solver of a vendor's must not have work on two streams at once. */
    bool (*run)(struct solver *solver, unsigned algorithm, const struct operands *operands,
                hipStream_t stream, struct error *error);
    /* For a library whose state does not suit every stream. `reload` makes that anew for any one,
     * and can block and stall the device. Optional. */
    bool (*needs_reload)(struct solver *solver, hipStream_t stream);
    bool (*reload)(struct solver *solver, unsigned algorithm, struct error *error);
};

extern const struct provider builtin_provider, cublas_provider, cudnn_provider, miopen_provider,
    rocblas_provider;

/* Each is about the library for that kind of problem. The first time, this loads the one for that
 * device id or kind, or the one that $GPUD_PROVIDER names. It blocks. */
void providers_load(const struct problem *problem, const char *device_id);
bool providers_are_loaded(const struct problem *problem);
/* NULL and "" when there is none. */
const struct provider *providers_vendor(const struct problem *problem);
const char *providers_library(const struct problem *problem);

struct algorithm {
    const struct provider *provider; /* NULL if there is no such name */
    unsigned number;
};

/* Among all providers, installed or not. */
struct algorithm algorithm_named(const char *name);

static inline const char *algorithm_name(struct algorithm algorithm) {
    return algorithm.provider->algorithms[algorithm.number];
}

/* For a vendor's provider, these three can block and stall the device. */
struct solver *solver_open(const struct provider *provider, const struct problem *problem,
                           struct error *error);
/* Takes NULL. */
void solver_close(struct solver *solver);
/* Runs the algorithm to its end, which loads its code. */
bool solver_run_first(struct solver *solver, unsigned algorithm, const struct operands *operands,
                      hipStream_t stream, struct error *error);

/* A problem's tensors, and then a workspace, laid out in one block. UINT64_MAX on overflow. */
uint64_t operands_size(const struct problem *problem, uint64_t workspace_size);
struct operands operands_in(char *block, const struct problem *problem, uint64_t workspace_size);
