#include "formats/input.h"

#include "common/failure.h"
#include "common/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_all(int fd, const char *data, size_t size) {
    while (size) {
        ssize_t written = write(fd, data, size);
        if (written < 0)
            return false;
        data += written;
        size -= (size_t)written;
    }
    return true;
}

static bool spool(struct input *input, int pipe) {
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char *name = text_format("%s/gpuctl-XXXXXX", folder);
    input->fd = mkostemp(name, O_CLOEXEC);
    if (input->fd < 0 || unlink(name) < 0)
        return fail_errno("cannot keep a copy of %s in %s", input->path, folder);

    char block[1 << 16];
    ssize_t size;
    for (; (size = read(pipe, block, sizeof block)) > 0; input->size += (uint64_t)size)
        if (!write_all(input->fd, block, (size_t)size))
            return fail_errno("cannot keep a copy of %s in %s", input->path, folder);
    return size == 0 || fail_errno("cannot read %s", input->path);
}

bool input_open(struct input *input, const char *path) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno("cannot read %s", path);
    *input = (struct input){.path = path, .fd = fd};
    if (S_ISREG(status.st_mode)) {
        input->size = (uint64_t)status.st_size;
        return true;
    }
    bool spooled =
        S_ISFIFO(status.st_mode) ? spool(input, fd) : fail("%s is not a file or a pipe", path);
    close(fd);
    return spooled;
}

bool input_read(const struct input *input, void *to, uint64_t offset, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(input->fd, (char *)to + done, size - done, (off_t)(offset + done));
        if (got < 0)
            return fail_errno("cannot read %s", input->path);
        if (got == 0)
            return fail("%s is cut short; save or copy it again", input->path);
        done += (size_t)got;
    }
    return true;
}
