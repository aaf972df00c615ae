#include "client/cc/words.h"

#include "proto/span.h"
#include "util/bytes.h"

#include <ctype.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

void words_split(struct strv *words, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        wire_bytes rest = {text + at, size - at};
        if (isspace((unsigned char)text[at]) || span_starts_with(rest, "\\\n") ||
            span_starts_with(rest, "\\\r")) {
            at++;
            continue;
        }
        SCOPED_BYTES(word);
        for (char quote = 0; at < size && (quote || !isspace((unsigned char)text[at])); at++) {
            if (text[at] == '\\' && at + 1 < size)
                bytes_append(&word, &text[++at], 1);
            else if (quote && text[at] == quote)
                quote = 0;
            else if (!quote && (text[at] == '"' || text[at] == '\''))
                quote = text[at];
            else
                bytes_append(&word, &text[at], 1);
        }
        strv_add(words, bytes_text(&word));
        words->failed |= word.failed;
    }
}

static bool decode_utf16(struct bytes *text, const char *content, size_t size,
                         struct error *error) {
    size_t room = 2 * size;
    char *from = (char *)content, *start = bytes_reserve(text, room), *to = start;
    if (!start)
        return fail_no_memory(error);
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1)
        return fail_errno(error, "cannot read UTF-16");
    iconv(decoder, &from, &size, &to, &room);
    iconv_close(decoder);
    bytes_commit(text, (size_t)(to - start));
    return size == 0 ||
           fail(error, STATUS_INVALID_ARGUMENT, "it is not valid UTF-16; save it as UTF-8");
}

bool words_split_file(struct strv *words, const char *content, size_t size, struct error *error) {
    static const char utf8_mark[] = "\xef\xbb\xbf";
    wire_bytes file = {content, size};
    SCOPED_BYTES(decoded);
    if (span_starts_with(file, "\xff\xfe") || span_starts_with(file, "\xfe\xff")) {
        if (!decode_utf16(&decoded, content, size, error))
            return false;
        content = bytes_data(&decoded);
        size = bytes_size(&decoded);
    } else if (span_starts_with(file, utf8_mark)) {
        content += strlen(utf8_mark);
        size -= strlen(utf8_mark);
    }
    if (size > 0 && memchr(content, 0, size))
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "it holds a NUL, which no argument can; save it as UTF-8 text");
    words_split(words, content, size);
    return true;
}
