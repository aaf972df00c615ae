/* Keeps host buffers on the NUMA node that the device hangs on, as hipHostMalloc does. From another
 * node, each copy would also cross the link between the processors. */
#pragma once

#include <stddef.h>

/* Takes NULL. Nothing is placed if the node is unknown, or the admin has set a memory policy. */
void numa_init(const char *pci_address);
/* For a mapping with no pages yet. They come from other nodes once that one is full. */
void numa_place(void *memory, size_t size);
