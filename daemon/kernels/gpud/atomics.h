/* Every atomic for every number of 16, 32 or 64 bits, by compare and swap. These are templates, so
 * a device's own instruction wins where it has one, and so does a source's own definition. */
#pragma once

template <class T, size_t size = sizeof(T)> struct __gpud_atomic {};
template <class T> struct __gpud_atomic<T, 2> {
    using value = T;
    using word = unsigned short;
};
template <class T> struct __gpud_atomic<T, 4> {
    using value = T;
    using word = unsigned;
};
template <class T> struct __gpud_atomic<T, 8> {
    using value = T;
    using word = unsigned long long;
};

template <class T> using __gpud_operand = typename __gpud_atomic<T>::value;

template <class To, class From> __device__ inline To __gpud_bit_cast(From from) {
    union {
        From from;
        To to;
    } bits = {from};
    return bits.to;
}

template <bool system, class T> __device__ inline T __gpud_swap(T *at, T old, T value) {
    using Word = typename __gpud_atomic<T>::word;
    Word from = __gpud_bit_cast<Word>(old), to = __gpud_bit_cast<Word>(value);
    if constexpr (sizeof(T) > 2) {
        return __gpud_bit_cast<T>(__gpud_compare_swap<system>((Word *)at, from, to));
    } else {
        /* Not every device can swap less than 32 bits. */
        unsigned *word = (unsigned *)((char *)at - ((size_t)at & 2)), shift = ((size_t)at & 2) * 8;
        unsigned seen = *(volatile unsigned *)word, expected;
        do {
            unsigned other = seen & ~(0xffffu << shift);
            expected = other | unsigned(from) << shift;
            seen = __gpud_compare_swap<system>(word, expected, other | unsigned(to) << shift);
        } while (seen != expected && Word(seen >> shift) == from);
        return __gpud_bit_cast<T>(Word(seen >> shift));
    }
}

template <bool system, class T, class Update>
__device__ inline T __gpud_atomic_update(T *at, Update update) {
    using Word = typename __gpud_atomic<T>::word;
    Word seen = *(volatile Word *)at, old;
    do {
        old = seen;
        T value = update(__gpud_bit_cast<T>(old));
        seen = __gpud_swap<system>((Word *)at, old, __gpud_bit_cast<Word>(value));
    } while (seen != old);
    return __gpud_bit_cast<T>(old);
}

#define GPUD_ATOMIC_ALIAS(alias, name)                                                             \
    template <class T> __device__ inline T alias(T *at, __gpud_operand<T> value) {                 \
        return name(at, value);                                                                    \
    }

/* The device's scope stands in for the block's. */
#define GPUD_ATOMIC(name, result)                                                                  \
    GPUD_ATOMIC_IN_SCOPE(name, false, result)                                                      \
    GPUD_ATOMIC_IN_SCOPE(name##_system, true, result)                                              \
    GPUD_ATOMIC_ALIAS(name##_block, name)
#define GPUD_ATOMIC_IN_SCOPE(name, system, result)                                                 \
    template <class T> __device__ inline T name(T *at, __gpud_operand<T> value) {                  \
        return __gpud_atomic_update<system>(at, [value](T old) { return (void)old, result; });     \
    }

GPUD_ATOMIC(atomicAdd, (old + value))
GPUD_ATOMIC(atomicSub, (old - value))
GPUD_ATOMIC(atomicExch, value)
GPUD_ATOMIC(atomicMin, (value < old ? value : old))
GPUD_ATOMIC(atomicMax, (value > old ? value : old))
GPUD_ATOMIC(atomicAnd, (old & value))
GPUD_ATOMIC(atomicOr, (old | value))
GPUD_ATOMIC(atomicXor, (old ^ value))
GPUD_ATOMIC(atomicInc, (old >= value ? 0 : old + 1))
GPUD_ATOMIC(atomicDec, (old == 0 || old > value ? value : old - 1))

#define GPUD_ATOMIC_SWAP(name, system)                                                             \
    template <class T>                                                                             \
    __device__ inline T name(T *at, __gpud_operand<T> old, __gpud_operand<T> value) {              \
        return __gpud_swap<system>(at, old, value);                                                \
    }
GPUD_ATOMIC_SWAP(atomicCAS, false)
GPUD_ATOMIC_SWAP(atomicCAS_block, false)
GPUD_ATOMIC_SWAP(atomicCAS_system, true)

GPUD_ATOMIC_ALIAS(unsafeAtomicAdd, atomicAdd)
GPUD_ATOMIC_ALIAS(unsafeAtomicMin, atomicMin)
GPUD_ATOMIC_ALIAS(unsafeAtomicMax, atomicMax)
GPUD_ATOMIC_ALIAS(safeAtomicAdd, atomicAdd)
GPUD_ATOMIC_ALIAS(safeAtomicMin, atomicMin)
GPUD_ATOMIC_ALIAS(safeAtomicMax, atomicMax)
GPUD_ATOMIC_ALIAS(atomicAddNoRet, atomicAdd)

/* HIP's compiler has these built in. Here every order but the relaxed one is a pair of fences. */
#ifndef GPUD_TARGET_ROCM
#ifndef __ATOMIC_RELAXED
#define __ATOMIC_RELAXED 0
#define __ATOMIC_CONSUME 1
#define __ATOMIC_ACQUIRE 2
#define __ATOMIC_RELEASE 3
#define __ATOMIC_ACQ_REL 4
#define __ATOMIC_SEQ_CST 5
#endif
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5

struct __gpud_ordering {
    int order, scope;
    __device__ __gpud_ordering(int order, int scope) : order(order), scope(scope) {
        fence();
    }
    __device__ ~__gpud_ordering() {
        fence();
    }
    __device__ void fence() const {
        if (order != __ATOMIC_RELAXED)
            scope == __HIP_MEMORY_SCOPE_SYSTEM ? __threadfence_system() : __threadfence();
    }
};

template <class T> __device__ inline T __hip_atomic_load(const T *at, int order, int scope) {
    __gpud_ordering ordering(order, scope);
    return *(const volatile T *)at;
}

template <class T, class U>
__device__ inline void __hip_atomic_store(T *at, U value, int order, int scope) {
    __gpud_ordering ordering(order, scope);
    *(volatile T *)at = value;
}

template <class T>
__device__ inline bool __hip_atomic_compare_exchange_strong(T *at, T *expected,
                                                            __gpud_operand<T> value, int order, int,
                                                            int scope) {
    using Word = typename __gpud_atomic<T>::word;
    __gpud_ordering ordering(order, scope);
    T old = *expected;
    *expected = __gpud_swap<true>(at, old, value);
    return __gpud_bit_cast<Word>(*expected) == __gpud_bit_cast<Word>(old);
}
#define __hip_atomic_compare_exchange_weak __hip_atomic_compare_exchange_strong

#define GPUD_ORDERED(name, atomic)                                                                 \
    template <class T>                                                                             \
    __device__ inline T name(T *at, __gpud_operand<T> value, int order, int scope) {               \
        __gpud_ordering ordering(order, scope);                                                    \
        return scope == __HIP_MEMORY_SCOPE_SYSTEM ? atomic##_system(at, value)                     \
                                                  : atomic(at, value);                             \
    }
GPUD_ORDERED(__hip_atomic_exchange, atomicExch)
GPUD_ORDERED(__hip_atomic_fetch_add, atomicAdd)
GPUD_ORDERED(__hip_atomic_fetch_sub, atomicSub)
GPUD_ORDERED(__hip_atomic_fetch_min, atomicMin)
GPUD_ORDERED(__hip_atomic_fetch_max, atomicMax)
GPUD_ORDERED(__hip_atomic_fetch_and, atomicAnd)
GPUD_ORDERED(__hip_atomic_fetch_or, atomicOr)
GPUD_ORDERED(__hip_atomic_fetch_xor, atomicXor)
#endif
