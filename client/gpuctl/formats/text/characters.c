#include "formats/text/characters.h"

#include "common/failure.h"
#include "formats/format.h"

#include <string.h>

enum {
    LONGEST_CHARACTER = 4,
    REPLACEMENT = 0xfffd,
    CHARACTERS_TO_TRY = 1024
};

/* Keeps two whole characters in the block, as long as the file has them. */
static void refill(struct characters *text) {
    size_t left = text->end - text->at;
    if (left >= 2 * (size_t)LONGEST_CHARACTER || text->offset == text->input.size ||
        text->has_failed)
        return;
    size_t size = MIN(sizeof text->block - left, text->input.size - text->offset);
    memmove(text->block, text->block + text->at, left);
    text->has_failed = !input_read(&text->input, text->block + left, text->offset, size);
    text->offset += size;
    text->at = 0;
    text->end = text->has_failed ? 0 : left + size;
}

/* A byte that starts no UTF-8 character is one of Latin-1. */
static int32_t take_utf8(struct characters *text) {
    const unsigned char *bytes = text->block + text->at++;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return bytes[0];
    size_t more = 1U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    int32_t character = bytes[0] & (0x3f >> more);
    for (size_t i = 1; i <= more; i++) {
        if (text->at + i > text->end || (bytes[i] & 0xc0) != 0x80)
            return bytes[0];
        character = character << 6 | (bytes[i] & 0x3f);
    }
    text->at += more;
    return character;
}

static int32_t take(struct characters *text) {
    if (text->end - text->at < text->unit_size)
        return END_OF_TEXT;
    if (text->unit_size == 1)
        return take_utf8(text);
    uint32_t unit = 0;
    for (size_t i = 0; i < text->unit_size; i++)
        unit =
            unit << 8 | text->block[text->at + (text->is_big_endian ? i : text->unit_size - 1 - i)];
    text->at += text->unit_size;
    return unit > 0xffff || (unit >= 0xd800 && unit <= 0xdfff) ? REPLACEMENT : (int32_t)unit;
}

/* Undoes what word processors and other systems do to plain text. 0 for what is invisible. */
static int32_t plain_form(int32_t character) {
    switch (character) {
    case 0:
        return 1;
    case 0x1a: /* the end of a file, in DOS */
    case 0x200b:
    case 0x200e:
    case 0xfeff:
        return 0;
    case 0x2009:
    case 0x202f:
        return NO_BREAK_SPACE;
    case 0x2013:
    case 0x2212:
        return '-';
    case 0x2019:
        return '\'';
    case 0x201c:
    case 0x201d:
        return '"';
    default:
        return character;
    }
}

void characters_advance(struct characters *text) {
    text->line += text->current == '\n';
    do {
        refill(text);
        text->current = plain_form(take(text));
    } while (text->current == 0);
    if (text->current == '\r') {
        size_t after = text->at;
        if (take(text) != '\n')
            text->at = after;
        text->current = '\n';
    }
}

void characters_rewind(struct characters *text) {
    text->offset = text->at = text->end = text->line = 0;
    text->current = '\n';
    characters_advance(text);
}

/* Numbers are ASCII, so the zero bytes tell where a byte-order mark does not. */
static void choose_encoding(struct characters *text, const unsigned char start[4]) {
    bool marks_little = start[0] == 0xff && start[1] == 0xfe;
    bool marks_big = start[0] == 0xfe && start[1] == 0xff;
    text->is_big_endian = marks_big || start[0] == 0;
    if ((!start[0] && !start[1]) || (!start[2] && !start[3]))
        text->unit_size = 4;
    else
        text->unit_size = marks_little || marks_big || !start[0] || !start[1] ? 2 : 1;
}

static bool is_control(int32_t character) {
    return character >= 0 && character < ' ' && !strchr("\t\n\f", character);
}

bool characters_open(struct characters *text, const struct input *input) {
    unsigned char start[] = "    ";
    if (!input_read(input, start, 0, MIN(LONGEST_CHARACTER, input->size)))
        return false;
    *text = (struct characters){*input};
    choose_encoding(text, start);
    characters_rewind(text);
    for (int i = 0; i < CHARACTERS_TO_TRY; i++, characters_advance(text))
        if (is_control(text->current))
            return fail("%s is not text, and only %s files are read; if it holds raw numbers, "
                        "write @bin:%s",
                        input->path, format_list_readable(), input->path);
    return !text->has_failed;
}
