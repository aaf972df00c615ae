/* A device pointer is the address that kernels use, which another process has chosen. So that one
 * pointer never has two meanings, this process keeps its own mappings out of such addresses, and
 * turns down a buffer whose address is taken. */
#pragma once

#include "client/hip/memory/range_tree.h"

#include <sys/types.h>

/* How often to ask the daemon for another address before giving up. */
#define ADDRESS_ATTEMPTS 32

/* False if any of it is mapped by the program, or claimed already. Keeps the pointer. */
bool address_space_claim(struct range *range);
/* The same for any free addresses. Sets the start. */
bool address_space_claim_any(struct range *range);
/* The addresses stay reserved, so a stale pointer is still told from a host pointer. */
void address_space_unclaim(struct range *range);

/* For a claimed range of whole pages. */
bool address_space_map(const struct range *range, int fd, off_t offset);
void address_space_unmap(const struct range *range);

/* Whether this is, or may have been, a device's address. */
bool address_space_is_reserved(const void *address);

/* An address for pinned memory that is likely to be free here and in every context. After some
 * attempts it is 0, which leaves the choice to the daemon. */
uint64_t address_space_suggest(size_t size, size_t attempt);

size_t page_size(void);
