/* What ROCm's runtime does not offer, from AMD's driver itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AMDGPU_TOPOLOGY "/sys/class/kfd/kfd/topology/nodes/*/properties"
#define AMDGPU_NODE_LIMIT 16

struct amdgpu_node {
    char path[32]; /* of its render node */
    unsigned dies;
};

/* A card has one for each partition. Those differ at most in the address's function, which not
 * every runtime reports. Returns their number. */
size_t amdgpu_find_nodes(const char *pci_address, struct amdgpu_node nodes[AMDGPU_NODE_LIMIT]);

/* For a dma-buf that the runtime has mapped at `address`, and that no kernel is using. Its own
 * hipMemSetAccess reports success for read-only memory, but leaves it writable: the call of libdrm
 * that it uses ignores the permissions. */
bool amdgpu_forbid_writes(const char *pci_address, int fd, uint64_t address, size_t size);
