#include "daemon/identity/device_access.h"

#include "util/descriptor.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

dev_t device_access_take(int fd) {
    struct statx status;
    int flags = fcntl(fd, F_GETFL);
    /* Anyone who can see a node can open it with O_PATH. */
    bool is_open = flags >= 0 && (flags & (O_PATH | O_ACCMODE)) == O_RDWR &&
                   statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
                   S_ISCHR(status.stx_mode);
    fd_close_aside(fd);
    return is_open ? makedev(status.stx_rdev_major, status.stx_rdev_minor) : 0;
}

bool device_access_is_to(dev_t opened, const char *path) {
    struct stat node;
    return path && stat(path, &node) == 0 && S_ISCHR(node.st_mode) && node.st_rdev == opened;
}
