/* UTF-8, with the C library's converter as the reference. */
#include "tests/unit/unit.h"

#include <iconv.h>

static bool iconv_accepts(iconv_t converter, char *text, size_t size) {
    char converted[64], *out = converted;
    size_t room = sizeof converted;
    return iconv(converter, &text, &size, &out, &room) != (size_t)-1;
}

static void check_printed(const char *text, size_t size, const char *expected) {
    SCOPED_TEXT printed = NULL;
    size_t printed_size = 0;
    FILE *file = open_memstream(&printed, &printed_size);
    text_print_escaped(file, text, size);
    fclose(file);
    assert_string_equal(printed, expected);
}

TEST(validity_agrees_with_iconv) {
    /* The bytes at which a rule of UTF-8 begins or ends. */
    static const char edges[] =
        "\x01\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xee\xef"
        "\xf0\xf1\xf4\xf5\xf8\xff";
    const size_t base = sizeof edges - 1;
    iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
    assert_int_not_equal((intptr_t)converter, -1);
    for (size_t n = 0; n < base * base * base * base; n++) {
        char text[] = {edges[n % base], edges[n / base % base], edges[n / base / base % base],
                       edges[n / base / base / base]};
        for (size_t size = 1; size <= sizeof text; size++)
            assert_int_equal(text_is_valid(text, size), iconv_accepts(converter, text, size));
    }
    iconv_close(converter);
    assert_true(text_is_valid(LITERAL("")));
    assert_false(text_is_valid(LITERAL("a\0b")));
}

TEST(printing_spells_out_what_a_terminal_would_obey) {
    check_printed(LITERAL("naïve 漢 🙂"), "naïve 漢 🙂");
    check_printed(LITERAL("\x1b[2J\n\0\x7f"), "\\x1b[2J\\x0a\\x00\\x7f");
    check_printed(LITERAL("\xc2\x9b"), "\\xc2\\x9b");
    check_printed(LITERAL("\xff\xe6\xbc"), "\\xff\\xe6\\xbc");
}

TEST(formats_prefixes_and_emptiness) {
    SCOPED_TEXT text = text_format("%s-%5000d", "wide", 1);
    assert_int_equal(strlen(text), 5005);
    assert_true(text_starts_with(text, "wide-") && text_starts_with(text, ""));
    assert_false(text_starts_with("wide", "wide-"));
    assert_true(text_is_set(text));
    assert_false(text_is_set("") || text_is_set(NULL));
}

MAIN(CASE(validity_agrees_with_iconv), CASE(printing_spells_out_what_a_terminal_would_obey),
     CASE(formats_prefixes_and_emptiness))
