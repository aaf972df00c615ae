/* Switches between stacks in one thread. */
#pragma once

#include <stddef.h>

#if defined(__x86_64__) && !defined(FIBER_PORTABLE)
struct fiber {
    void *stack_pointer;
};
#else
#include <ucontext.h>
struct fiber {
    ucontext_t context;
};
#endif

/* `main` must never return. */
void fiber_init(struct fiber *fiber, char *stack, size_t size, void (*main)(void));
void fiber_switch(struct fiber *from, struct fiber *to);
