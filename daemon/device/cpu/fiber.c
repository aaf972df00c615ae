#include "daemon/device/cpu/fiber.h"

#if defined(__x86_64__) && !defined(FIBER_PORTABLE)

/* swapcontext makes a system call for the signal mask, and a barrier switches twice per thread. */
#define SAVED_REGISTERS 6

__asm__(".pushsection .text\n"
        ".globl fiber_switch\n"
        ".hidden fiber_switch\n"
        ".type fiber_switch, @function\n"
        "fiber_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".size fiber_switch, . - fiber_switch\n"
        ".popsection\n");

void fiber_init(struct fiber *fiber, char *stack, size_t size, void (*main)(void)) {
    void (**top)(void) = (void *)(stack + size);
    top[-1] = NULL; /* where a call would have left its return address */
    top[-2] = main;
    fiber->stack_pointer = top - 2 - SAVED_REGISTERS;
}

#else

void fiber_init(struct fiber *fiber, char *stack, size_t size, void (*main)(void)) {
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fiber->context.uc_link = NULL;
    makecontext(&fiber->context, main, 0);
}

void fiber_switch(struct fiber *from, struct fiber *to) {
    swapcontext(&from->context, &to->context);
}

#endif
