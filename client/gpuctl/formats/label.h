/* The label of a published buffer says what array it holds: "f32 64x64", "f32 8x2 complex", or
 * "f64 scalar" for one with no axes. */
#pragma once

#include "formats/format.h"

const char *label_from_array(const struct array *array);

/* GPUD_TYPE_NONE for a label that is other text. */
gpud_type label_type(const char *label);

/* The array in a buffer of `size` bytes, which is a whole number of the element's type. It is flat
 * unless the label gives that type and a shape that fits. */
struct array label_to_array(const char *label, uint64_t size, struct element element);
