#include "formats/format.h"

#include "common/failure.h"
#include "common/memory.h"

#include <string.h>
#include <strings.h>

static const struct format *const formats[] = {&format_npy, &format_bin, &format_txt, &format_csv};

const struct format *format_find(const char *path) {
    const char *extension = strrchr(basename(path), '.');
    for (size_t i = 0; extension && i < COUNT_OF(formats); i++)
        if (strcasecmp(formats[i]->extension, extension) == 0)
            return formats[i];
    return NULL;
}

static const char *list_extensions(bool only_readable) {
    const char *list = "";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->open || !only_readable)
            list = text_format("%s%s%s", list, *list ? ", " : "", formats[i]->extension);
    return list;
}

bool format_for_reading(const char *path, const struct format **format) {
    /* Pipes such as /dev/stdin have no extension, and .npy is the format that proves itself. */
    *format = strchr(basename(path), '.') ? format_find(path) : &format_npy;
    return (*format && (*format)->open) ||
           fail_usage("cannot read %s: the extension picks the format, and must be one of %s", path,
                      list_extensions(true));
}

bool format_for_writing(const char *path, const struct format **format) {
    *format = format_find(path);
    return *format ||
           fail_usage("cannot save %s: the extension picks the format, and must be one of %s", path,
                      list_extensions(false));
}
