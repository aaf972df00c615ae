/* Numbers on their way into a kernel's parameters. */
#include "proto/scalar.h"

#include "tests/unit/unit.h"

#include <math.h>

static msgpack_object real(double value) {
    return (msgpack_object){MSGPACK_OBJECT_FLOAT64, {.f64 = value}};
}

static msgpack_object natural(uint64_t value) {
    return (msgpack_object){MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = value}};
}

static msgpack_object negative(int64_t value) {
    return (msgpack_object){MSGPACK_OBJECT_NEGATIVE_INTEGER, {.i64 = value}};
}

static uint64_t stored(enum scalar scalar, msgpack_object number) {
    SCOPED_ERROR(error);
    uint64_t bits = 0;
    if (!scalar_store(scalar, &number, &bits, &error))
        fail_msg("%s", error_text(&error));
    return bits;
}

static void check_refused(enum scalar scalar, msgpack_object number, const char *words) {
    SCOPED_ERROR(error);
    uint64_t bits = 77;
    assert_false(scalar_store(scalar, &number, &bits, &error));
    assert_error(&error, STATUS_INVALID_ARGUMENT, words);
    assert_int_equal(bits, 77);
}

TEST(names_and_sizes_agree) {
    for (enum scalar scalar = SCALAR_I8; scalar <= SCALAR_F64; scalar++) {
        const char *name = scalar_name(scalar);
        assert_int_equal(scalar_from_name(name), scalar);
        assert_int_equal(8 * scalar_size(scalar), strtoul(strpbrk(name, "1368"), NULL, 10));
        if (scalar <= SCALAR_U64)
            assert_int_equal(scalar_integer(scalar_size(scalar), name[0] == 'i'), scalar);
    }
    assert_int_equal(scalar_from_name("f128"), SCALAR_NONE);
    assert_int_equal(scalar_from_name(NULL), SCALAR_NONE);
    assert_int_equal(scalar_integer(3, true), SCALAR_NONE);
    assert_null(scalar_name(SCALAR_NONE));
    assert_int_equal(scalar_size((enum scalar)99), 0);
}

TEST(integers_fit_exactly_their_range) {
    for (size_t size = 1; size <= 8; size *= 2) {
        enum scalar with_sign = scalar_integer(size, true), without = scalar_integer(size, false);
        uint64_t ones = UINT64_MAX >> (64 - 8 * size), top = ones / 2;
        int64_t bottom = -(int64_t)top - 1;
        assert_int_equal(stored(without, natural(ones)), ones);
        assert_int_equal(stored(with_sign, natural(top)), top);
        assert_int_equal(stored(with_sign, negative(bottom)), top + 1);
        assert_int_equal(scalar_load(with_sign, &(uint64_t){top + 1}).via.i64, bottom);
        assert_int_equal(scalar_load(with_sign, &ones).type, MSGPACK_OBJECT_NEGATIVE_INTEGER);
        assert_int_equal(scalar_load(without, &(uint64_t){UINT64_MAX}).via.u64, ones);
        check_refused(without, negative(-1), "-1 is outside");
        check_refused(with_sign, natural(top + 1), scalar_name(with_sign));
        if (size < 8) {
            check_refused(without, natural(ones + 1), scalar_name(without));
            check_refused(with_sign, negative(bottom - 1), scalar_name(with_sign));
        }
    }
    check_refused(SCALAR_BOOL, natural(2), "bool");
    check_refused(SCALAR_I32, (msgpack_object){MSGPACK_OBJECT_NIL}, "not a number");
}

TEST(only_whole_reals_become_integers) {
    assert_int_equal(stored(SCALAR_I8, real(-2)), 0xfe);
    assert_int_equal(stored(SCALAR_I64, real(-0x1p63)), UINT64_C(1) << 63);
    check_refused(SCALAR_I32, real(2.5), "2.5");
    check_refused(SCALAR_I32, real(NAN), "nan");
    check_refused(SCALAR_I64, real(0x1p63), "i64");
    check_refused(SCALAR_U64, real(0x1p64), "u64");
    check_refused(SCALAR_U64, real(INFINITY), "inf");
}

/* Both short floats by way of a float's bits, which shares nothing with the code under test. */
static double short_float_value(enum scalar scalar, uint32_t bits) {
    float value;
    bits <<= scalar == SCALAR_F16 ? 13 : 16;
    memcpy(&value, &bits, sizeof value);
    return scalar == SCALAR_F16 ? value * 0x1p112 : value;
}

static void check_short_float(enum scalar scalar, uint16_t infinity) {
    for (uint16_t bits = 0; bits < infinity; bits++) {
        double value = short_float_value(scalar, bits);
        assert_true(scalar_load(scalar, &bits).via.f64 == value);
        assert_int_equal(stored(scalar, real(value)), bits);
        assert_int_equal(stored(scalar, real(-value)), bits | 0x8000);
        if (bits + 1 == infinity)
            break;
        double tie = (value + short_float_value(scalar, bits + 1U)) / 2;
        assert_int_equal(stored(scalar, real(nextafter(tie, 0))), bits);
        assert_int_equal(stored(scalar, real(tie)), bits + bits % 2);
        assert_int_equal(stored(scalar, real(nextafter(tie, INFINITY))), bits + 1);
    }
    assert_int_equal(stored(scalar, real(INFINITY)), infinity);
    assert_true(isnan(scalar_load(scalar, &(uint64_t){stored(scalar, real(NAN))}).via.f64));
    assert_int_equal(stored(scalar, real(1e-300)), 0);
    check_refused(scalar, real(1e300), "too large");
}

TEST(every_short_float_rounds_to_nearest_even) {
    check_short_float(SCALAR_F16, 0x7c00);
    check_short_float(SCALAR_BF16, 0x7f80);
    assert_int_equal(stored(SCALAR_F16, natural(65519)), 0x7bff);
    check_refused(SCALAR_F16, natural(65520), "f16");
}

TEST(floats_round_as_c_does) {
    for (int round = 0; round < 10000; round++) {
        double value = ldexp((double)(int64_t)random_bits(), (int)random_below(270) - 220);
        uint64_t single = stored(SCALAR_F32, real(value)), full = stored(SCALAR_F64, real(value));
        assert_true(scalar_load(SCALAR_F32, &single).via.f64 == (float)value);
        assert_memory_equal(&full, &value, sizeof value);
    }
    check_refused(SCALAR_F32, real(-1e39), "f32");
}

MAIN(CASE(names_and_sizes_agree), CASE(integers_fit_exactly_their_range),
     CASE(only_whole_reals_become_integers), CASE(every_short_float_rounds_to_nearest_even),
     CASE(floats_round_as_c_does))
