/* gpuctl's reader of text: a file is refused by name, or yields the numbers that were counted. The
 * first byte picks the column. */
#include "tests/fuzz/fuzz.h"

#include "common/failure.h"
#include "common/output.h"
#include "formats/format.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* These three stand in for the terminal and the other formats. */
void output_note(const char *format, ...) {
    (void)format;
}

const char *format_list_readable(void) {
    return ".csv";
}

bool sink_is_intact(const struct sink *sink) {
    return !ferror(sink->stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const columns[] = {NULL, NULL, "2", "b"};
    if (size == 0)
        return 0;
    const void *mark = memory_mark();
    struct input input = {"x.csv", memfd_create("x.csv", MFD_CLOEXEC), size - 1};
    REQUIRE(input.fd >= 0 && write(input.fd, data + 1, size - 1) == (ssize_t)size - 1);
    struct reader *reader;
    if (format_csv.open(&input, columns[data[0] % COUNT_OF(columns)],
                        (struct element){GPUD_TYPE_F64, 1}, &reader)) {
        uint64_t count = reader->array.count;
        REQUIRE(count > 0 && count < size);
        REQUIRE(reader_read(reader, allocate(count, sizeof(double)), 0, count) ||
                strstr(failure_get()->message, "too large"));
    } else {
        REQUIRE(strstr(failure_get()->message, "x.csv"));
    }
    close(input.fd);
    failure_forget();
    memory_release(mark);
    return 0;
}
