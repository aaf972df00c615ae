#include "formats/format.h"

#include "common/failure.h"
#include "common/memory.h"

#include <string.h>
#include <strings.h>

static const struct format *const formats[] = {&format_npy, &format_npz, &format_bin, &format_txt,
                                               &format_csv, &format_tsv, &format_png};

bool sink_is_intact(const struct sink *sink) {
    return !ferror(sink->stream) || fail_errno("cannot write %s", sink->path);
}

const struct format *format_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

const struct format *format_find(const char *path) {
    const char *dot = strrchr(basename(path), '.');
    return dot ? format_named(dot + 1) : NULL;
}

bool format_recognise(const struct input *input, const struct format **format) {
    char start[16] = {0};
    if (!input_read(input, start, 0, MIN(sizeof start, input->size)))
        return false;
    *format = &format_txt;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const char *magic = formats[i]->magic;
        if (magic && strncmp(start, magic, strlen(magic)) == 0)
            *format = formats[i];
    }
    return true;
}

static const char *list_extensions(bool for_reading) {
    struct words extensions = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (for_reading ? formats[i]->open != NULL : formats[i]->save != NULL)
            words_add(&extensions, text_format(".%s", formats[i]->name));
    return words_join(&extensions, ", ");
}

const char *format_list_readable(void) {
    return list_extensions(true);
}

const char *format_list_writable(void) {
    return list_extensions(false);
}
