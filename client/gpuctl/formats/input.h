/* A file to read from at any offset. It stays open until the exit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct input {
    const char *path;
    int fd;
    uint64_t size;
};

/* A pipe is first copied to a nameless temporary file. */
bool input_open(struct input *input, const char *path);

bool input_read(const struct input *input, void *to, uint64_t offset, size_t size);
