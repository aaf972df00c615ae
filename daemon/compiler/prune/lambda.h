/* A __device__ lambda in a host function has no name, and goes with that function. One that needs
 * nothing of the function becomes a struct instead, such as `lambda_49` for line 49. */
#pragma once

#include "daemon/compiler/prune/outline.h"

struct lambda {
    struct lambda *next;
    struct name *name;
    struct token *first, *parameters, *body; /* `parameters` is `body` when there are none */
    struct piece *function;
};

void lambdas_find(struct outline *outline);
/* For the sketch: an object of an empty struct takes each one's place. */
void lambdas_sketch(const struct outline *outline);
/* Turns those whose name is used into pieces of their own. */
void lambdas_lift(struct outline *outline);
