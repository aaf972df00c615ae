/* Graphs of kernels. A node's dependencies are older than it, so the nodes run in the order in
 * which they were added. An instance is a copy of its graph. */
#include "daemon/device/cpu/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct hipGraphNode {
    size_t position;
    hipKernelNodeParams params; /* owns `kernelParams` */
};

struct ihipGraph {
    size_t count;
    hipGraphNode_t *nodes;
};

/* For tests: the step that GPUD_CPU_REFUSE_GRAPH names fails the first time, as a driver's may. */
static const char *_Atomic refused_step;

static bool refuses(const char *step) {
    const char *refused = refused_step;
    return refused && strcmp(refused, step) == 0 && atomic_exchange(&refused_step, NULL);
}

static hipError_t create(hipGraph_t *graph, unsigned flags) {
    (void)flags;
    *graph = calloc(1, sizeof **graph);
    return *graph ? hipSuccess : hipErrorOutOfMemory;
}

static hipError_t destroy(hipGraph_t graph) {
    for (size_t i = 0; i < graph->count; i++) {
        free(graph->nodes[i]->params.kernelParams);
        free(graph->nodes[i]);
    }
    free(graph->nodes);
    free(graph);
    return hipSuccess;
}

static hipError_t set_params(hipGraphNode_t node, const hipKernelNodeParams *params) {
    void **arguments;
    if (!cpu_arguments_copy(cpu_kernel(params->func), params->kernelParams, 0, &arguments))
        return hipErrorOutOfMemory;
    free(node->params.kernelParams);
    node->params = *params;
    node->params.kernelParams = arguments;
    return hipSuccess;
}

static hipError_t add_node(hipGraphNode_t *added, hipGraph_t graph, const hipGraphNode_t *after,
                           size_t after_count, const hipKernelNodeParams *params) {
    (void)after, (void)after_count;
    hipGraphNode_t *nodes = reallocarray(graph->nodes, graph->count + 1, sizeof(hipGraphNode_t));
    graph->nodes = nodes ? nodes : graph->nodes;
    hipGraphNode_t node = nodes ? calloc(1, sizeof *node) : NULL;
    if (!node || set_params(node, params) != hipSuccess) {
        free(node);
        return hipErrorOutOfMemory;
    }
    node->position = graph->count++;
    *added = nodes[node->position] = node;
    return hipSuccess;
}

static hipError_t instantiate(hipGraphExec_t *instance, hipGraph_t graph,
                              unsigned long long flags) {
    (void)flags;
    if (refuses("instantiate"))
        return hipErrorInvalidValue;
    hipGraph_t copy;
    hipGraphNode_t node;
    hipError_t result = create(&copy, 0);
    for (size_t i = 0; i < graph->count && result == hipSuccess; i++)
        result = add_node(&node, copy, NULL, 0, &graph->nodes[i]->params);
    if (result == hipSuccess)
        *instance = (hipGraphExec_t)copy;
    else if (copy)
        destroy(copy);
    return result;
}

static hipError_t update(hipGraphExec_t instance, hipGraphNode_t node,
                         const hipKernelNodeParams *params) {
    if (refuses("update"))
        return hipErrorInvalidValue;
    return set_params(((hipGraph_t)instance)->nodes[node->position], params);
}

static hipError_t launch(hipGraphExec_t instance, hipStream_t stream) {
    const struct ihipGraph *graph = (hipGraph_t)instance;
    hipError_t result = refuses("launch") ? hipErrorInvalidValue : hipSuccess;
    for (size_t i = 0; i < graph->count && result == hipSuccess; i++) {
        const hipKernelNodeParams *params = &graph->nodes[i]->params;
        const unsigned *grid = params->gridDim, *block = params->blockDim;
        result = hip.hipModuleLaunchKernel(params->func, grid[0], grid[1], grid[2], block[0],
                                           block[1], block[2], params->sharedMemBytes, stream,
                                           params->kernelParams, NULL);
    }
    return result;
}

static hipError_t destroy_instance(hipGraphExec_t instance) {
    return destroy((hipGraph_t)instance);
}

void cpu_graph_install(void) {
    refused_step = getenv("GPUD_CPU_REFUSE_GRAPH");
    hip.hipGraphCreate = create;
    hip.hipGraphAddKernelNode = add_node;
    hip.hipGraphInstantiateWithFlags = instantiate;
    hip.hipGraphExecKernelNodeSetParams = update;
    hip.hipGraphLaunch = launch;
    hip.hipGraphExecDestroy = destroy_instance;
    hip.hipGraphDestroy = destroy;
    hip.updates_graphs_in_place = true;
}
