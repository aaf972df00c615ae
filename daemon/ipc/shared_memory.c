#include "daemon/ipc/shared_memory.h"

#include "util/descriptor.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

static void *map(int fd, size_t size, struct error *error) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED)
        return memory;
    error_set_errno(error, "cannot map %zu bytes of shared memory", size);
    return NULL;
}

void *shared_memory_create(size_t size, int *fd, struct error *error) {
    SCOPED_FD file = memfd_create("gpud", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || ftruncate(file, (off_t)size) < 0) {
        error_set_errno(error, "cannot create shared memory");
        return NULL;
    }
    void *memory = map(file, size, error);
    if (memory && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0) {
        error_set_errno(error, "cannot seal shared memory");
        munmap(memory, size);
        return NULL;
    }
    if (memory)
        *fd = fd_take(&file);
    return memory;
}

void *shared_memory_map(int fd, size_t size, struct error *error) {
    void *memory = map(fd, size, error);
    fd_close(&fd);
    return memory;
}

int shared_memory_open_read_only(int fd, struct error *error) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int opened = open(path, O_RDONLY | O_CLOEXEC);
    if (opened < 0)
        error_set_errno(error, "cannot open shared memory");
    return opened;
}
