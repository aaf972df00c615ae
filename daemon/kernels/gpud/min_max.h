/* min and max of any two numbers, in their common type. As in fmin, a NaN loses. */
#pragma once

template <class A, class B, class T = decltype(A() * B())> __device__ constexpr T min(A a, B b) {
    return T(b) < T(a) || a != a ? T(b) : T(a);
}

template <class A, class B, class T = decltype(A() * B())> __device__ constexpr T max(A a, B b) {
    return T(b) > T(a) || a != a ? T(b) : T(a);
}
