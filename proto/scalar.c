#include "proto/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "narrowing keeps a value's first bytes");

static const struct scalar_info {
    const char *name;
    size_t size;
    int64_t lowest;
    uint64_t highest;
    int fraction_bits; /* 0 for integers */
} scalars[] = {
    [SCALAR_BOOL] = {"bool", 1, 0, 1, 0},        [SCALAR_I8] = {"i8", 1, INT8_MIN, INT8_MAX, 0},
    [SCALAR_U8] = {"u8", 1, 0, UINT8_MAX, 0},    [SCALAR_I16] = {"i16", 2, INT16_MIN, INT16_MAX, 0},
    [SCALAR_U16] = {"u16", 2, 0, UINT16_MAX, 0}, [SCALAR_I32] = {"i32", 4, INT32_MIN, INT32_MAX, 0},
    [SCALAR_U32] = {"u32", 4, 0, UINT32_MAX, 0}, [SCALAR_I64] = {"i64", 8, INT64_MIN, INT64_MAX, 0},
    [SCALAR_U64] = {"u64", 8, 0, UINT64_MAX, 0}, [SCALAR_F16] = {"f16", 2, 0, 0, 10},
    [SCALAR_BF16] = {"bf16", 2, 0, 0, 7},        [SCALAR_F32] = {"f32", 4, 0, 0, 23},
    [SCALAR_F64] = {"f64", 8, 0, 0, 52},
};

const char *scalar_name(enum scalar scalar) {
    return (size_t)scalar < COUNT_OF(scalars) ? scalars[scalar].name : NULL;
}

size_t scalar_size(enum scalar scalar) {
    return (size_t)scalar < COUNT_OF(scalars) ? scalars[scalar].size : 0;
}

enum scalar scalar_from_name(const char *name) {
    for (size_t i = SCALAR_BOOL; name && i < COUNT_OF(scalars); i++)
        if (strcmp(scalars[i].name, name) == 0)
            return (enum scalar)i;
    return SCALAR_NONE;
}

enum scalar scalar_integer(size_t size, bool is_signed) {
    for (size_t i = SCALAR_I8; i <= SCALAR_U64; i++)
        if (scalars[i].size == size && (scalars[i].lowest < 0) == is_signed)
            return (enum scalar)i;
    return SCALAR_NONE;
}

/* Rounds to nearest, ties to even, into a 16-bit float of either kind. */
static uint16_t pack_short_float(double value, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1;
    long infinity = (2L * bias + 1) << fraction_bits;
    long bits = isnan(value) ? infinity | 1L << (fraction_bits - 1) : value == 0 ? 0 : infinity;
    if (isfinite(value) && value != 0) {
        int exponent = MAX(ilogb(value), 1 - bias);
        /* The leading one lands in the exponent field, as does a carry out of the fraction. */
        bits = ((long)(exponent + bias - 1) << fraction_bits) +
               lrint(ldexp(fabs(value), fraction_bits - exponent));
        bits = MIN(bits, infinity);
    }
    return (uint16_t)(bits | (signbit(value) ? 0x8000 : 0));
}

static double unpack_short_float(uint16_t bits, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1;
    int exponent = (bits & 0x7fff) >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);
    double magnitude = fraction ? NAN : INFINITY;
    if (exponent <= 2 * bias)
        magnitude = ldexp(exponent ? fraction | 1 << fraction_bits : fraction,
                          MAX(exponent, 1) - bias - fraction_bits);
    return bits & 0x8000 ? -magnitude : magnitude;
}

static double load_real(const struct scalar_info *info, const void *from) {
    union {
        uint16_t half;
        float single;
        double full;
    } value;
    memcpy(&value, from, info->size);
    if (info->size == 2)
        return unpack_short_float(value.half, info->fraction_bits);
    return info->size == 4 ? value.single : value.full;
}

static bool store_real(const struct scalar_info *info, double value, void *to,
                       struct error *error) {
    uint16_t half = info->size == 2 ? pack_short_float(value, info->fraction_bits) : 0;
    float single = (float)value;
    const void *stored = info->size == 2   ? (void *)&half
                         : info->size == 4 ? (void *)&single
                                           : &value;
    if (isfinite(value) && !isfinite(load_real(info, stored)))
        return fail(error, STATUS_INVALID_ARGUMENT, "%g is too large for %s", value, info->name);
    memcpy(to, stored, info->size);
    return true;
}

static bool fail_outside(const struct scalar_info *info, struct error *error) {
    error_append(error, " is outside the range of %s, %" PRId64 " to %" PRIu64, info->name,
                 info->lowest, info->highest);
    return false;
}

static bool store_signed(const struct scalar_info *info, int64_t value, void *to,
                         struct error *error) {
    if (!info->fraction_bits && value < info->lowest) {
        error_set(error, STATUS_INVALID_ARGUMENT, "%" PRId64, value);
        return fail_outside(info, error);
    }
    if (info->fraction_bits)
        return store_real(info, (double)value, to, error);
    memcpy(to, &value, info->size);
    return true;
}

static bool store_unsigned(const struct scalar_info *info, uint64_t value, void *to,
                           struct error *error) {
    if (info->fraction_bits)
        return store_real(info, (double)value, to, error);
    if (value > info->highest) {
        error_set(error, STATUS_INVALID_ARGUMENT, "%" PRIu64, value);
        return fail_outside(info, error);
    }
    memcpy(to, &value, info->size);
    return true;
}

static bool store_whole_real(const struct scalar_info *info, double value, void *to,
                             struct error *error) {
    if (value != floor(value))
        return fail(error, STATUS_INVALID_ARGUMENT, "%.17g is not a whole number", value);
    if (value >= 0 && value < 0x1p64)
        return store_unsigned(info, (uint64_t)value, to, error);
    if (value < 0 && value >= -0x1p63)
        return store_signed(info, (int64_t)value, to, error);
    error_set(error, STATUS_INVALID_ARGUMENT, "%g", value);
    return fail_outside(info, error);
}

bool scalar_store(enum scalar scalar, const msgpack_object *number, void *to, struct error *error) {
    const struct scalar_info *info = &scalars[scalar];
    switch (number->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return store_unsigned(info, number->via.boolean, to, error);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return store_unsigned(info, number->via.u64, to, error);
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return store_signed(info, number->via.i64, to, error);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return (info->fraction_bits ? store_real : store_whole_real)(info, number->via.f64, to,
                                                                     error);
    default:
        return fail(error, STATUS_INVALID_ARGUMENT, "the argument is not a number");
    }
}

msgpack_object scalar_load(enum scalar scalar, const void *from) {
    const struct scalar_info *info = &scalars[scalar];
    if (info->fraction_bits)
        return (msgpack_object){MSGPACK_OBJECT_FLOAT64, {.f64 = load_real(info, from)}};
    uint64_t bits = 0;
    memcpy(&bits, from, info->size);
    if (scalar == SCALAR_BOOL)
        bits = bits != 0;
    if (bits <= info->highest)
        return (msgpack_object){MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = bits}};
    return (msgpack_object){MSGPACK_OBJECT_NEGATIVE_INTEGER, {.u64 = bits | ~info->highest}};
}
