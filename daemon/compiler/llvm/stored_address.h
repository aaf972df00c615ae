/* Variables, texts and functions lie elsewhere in each process that loads them. So an address of
 * one that a kernel has left in memory is wrong once a context has been replaced. */
#pragma once

#include "daemon/compiler/llvm/target.h"

/* Whether the code may store such an address where it outlasts the kernel. It follows an address
 * through arithmetic, calls, local pointers and initializers; any other store of one counts. */
bool stored_address_find(struct llvm_job *job);
