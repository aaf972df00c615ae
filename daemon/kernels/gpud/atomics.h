/* Every atomic for every 32-bit and 64-bit number, by compare and swap. These are templates, so a
 * device's own instruction wins where it has one, and so does a source's own definition. */
#pragma once

template <class T, size_t size = sizeof(T)> struct __gpud_atomic {};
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

template <class T, class Update> __device__ inline T __gpud_atomic_update(T *at, Update update) {
    using Word = typename __gpud_atomic<T>::word;
    Word seen = *(volatile Word *)at, old;
    do {
        old = seen;
        T value = update(__gpud_bit_cast<T>(old));
        seen = __gpud_compare_swap((Word *)at, old, __gpud_bit_cast<Word>(value));
    } while (seen != old);
    return __gpud_bit_cast<T>(old);
}

#define GPUD_ATOMIC(name, result)                                                                  \
    template <class T> __device__ inline T name(T *at, __gpud_operand<T> value) {                  \
        return __gpud_atomic_update(at, [value](T old) { return (void)old, result; });             \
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

template <class T>
__device__ inline T atomicCAS(T *at, __gpud_operand<T> old, __gpud_operand<T> value) {
    using Word = typename __gpud_atomic<T>::word;
    return __gpud_bit_cast<T>(
        __gpud_compare_swap((Word *)at, __gpud_bit_cast<Word>(old), __gpud_bit_cast<Word>(value)));
}

#define GPUD_ATOMIC_ALIAS(alias, name)                                                             \
    template <class T, class... Values> __device__ inline T alias(T *at, Values... values) {       \
        return name(at, T(values)...);                                                             \
    }

GPUD_ATOMIC_ALIAS(unsafeAtomicAdd, atomicAdd)
GPUD_ATOMIC_ALIAS(safeAtomicAdd, atomicAdd)

/* A wider scope can stand in for a narrower one. CUDA has both of these; ROCm has _system. */
#if defined(GPUD_TARGET_CPU)
#define GPUD_ATOMIC_SCOPES(name)                                                                   \
    GPUD_ATOMIC_ALIAS(name##_block, name) GPUD_ATOMIC_ALIAS(name##_system, name)
#elif defined(GPUD_TARGET_ROCM)
#define GPUD_ATOMIC_SCOPES(name) GPUD_ATOMIC_ALIAS(name##_block, name)
#else
#define GPUD_ATOMIC_SCOPES(name)
#endif

GPUD_ATOMIC_SCOPES(atomicAdd)
GPUD_ATOMIC_SCOPES(atomicSub)
GPUD_ATOMIC_SCOPES(atomicExch)
GPUD_ATOMIC_SCOPES(atomicMin)
GPUD_ATOMIC_SCOPES(atomicMax)
GPUD_ATOMIC_SCOPES(atomicAnd)
GPUD_ATOMIC_SCOPES(atomicOr)
GPUD_ATOMIC_SCOPES(atomicXor)
GPUD_ATOMIC_SCOPES(atomicInc)
GPUD_ATOMIC_SCOPES(atomicDec)
GPUD_ATOMIC_SCOPES(atomicCAS)
