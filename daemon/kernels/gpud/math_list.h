/* The functions of <cmath> whose parameters are all real. Each also has a float form ending in f.
 */
#pragma once

/* clang-format off */
#define GPUD_MATH_UNARY(X) \
    X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(ceil) X(cos) X(cosh) X(erf) \
    X(erfc) X(exp) X(exp2) X(expm1) X(fabs) X(floor) X(lgamma) X(llrint) X(llround) X(log) \
    X(log10) X(log1p) X(log2) X(logb) X(ilogb) X(lrint) X(lround) X(nearbyint) X(rint) X(round) \
    X(sin) X(sinh) X(sqrt) X(tan) X(tanh) X(tgamma) X(trunc)

#define GPUD_MATH_BINARY(X) \
    X(atan2) X(copysign) X(fdim) X(fmax) X(fmin) X(fmod) X(hypot) X(nextafter) X(pow) X(remainder)
/* clang-format on */
