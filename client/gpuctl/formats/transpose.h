/* Reads an array that a file holds in Fortran order as if it were in C order, in bounded memory. */
#pragma once

#include "formats/array.h"
#include "formats/input.h"

struct transposer;

/* The shape has at least one axis and no empty one, and the file holds all of the array. */
struct transposer *transposer_create(const struct input *input, uint64_t data_offset,
                                     const struct shape *shape, size_t item_size);

/* `offset` and `size` count bytes of the array in C order. */
bool transposer_read(struct transposer *transposer, void *to, uint64_t offset, size_t size);
