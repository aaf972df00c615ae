/* Deals a launch's arguments out to the parameters of its kernel, or to its module's variables. */
#pragma once

#include "launch/argument.h"

/* What takes one value: a parameter that is no struct, or a field of one that is. One that
 * has no name stands for no parameter, but for a buffer on its own. */
struct slot {
    const char *name; /* "x", "p.data", or with the position of an unnamed parameter, "2.data" */
    size_t position;  /* of its parameter, from 0 */
    const gpud_param *param;
    char *bytes;      /* its place in the parameter */
    bool is_variable; /* the "parameter" is a __device__ or __constant__ variable */
    gpud_ref place;   /* in that variable, in place of `bytes` */

    const struct value *values; /* one, or a list of numbers */
    size_t value_count;

    struct reader *reader; /* its data; NULL for a null pointer */
    bool is_buffer;
    gpud_buffer buffer;
};

struct binding {
    const gpud_signature *signature;
    char **param_bytes;
    struct slot *slots; /* in the order of the signature */
    size_t slot_count;
    bool of_variables;
};

/* Gives every slot its values, or fails with the name of one that has none or two. */
bool binding_create(struct binding *binding, const gpud_signature *signature,
                    const struct argument *arguments, size_t count);

/* Here every argument has a name, and a slot may stay without values. */
bool binding_create_variables(struct binding *binding, const gpud_module_info *module,
                              const struct argument *arguments, size_t count);

/* Adjacent slots: a parameter, or a part of one. */
struct slot_range {
    struct slot *first;
    size_t count;
};

/* `name` is "x", "p", "p.inner", "p.items[1].x" or "p.items.1.x", and may start with a position,
 * from 1, in place of the parameter's name. */
bool binding_find(const struct binding *binding, const char *name, struct slot_range *range);
bool binding_has(const struct binding *binding, const char *name);

/* "parameter 3 'x'" or "variable 'scale'" */
const char *slot_label(const struct slot *slot);
