#include "daemon/context/sched/op.h"

#include <stdlib.h>
#include <string.h>

/* Records of the common size are recycled, so a launch does not allocate. */
#define COMMON_SIZE 320
#define SPARE_LIMIT 4096

static struct list spares = LIST_INITIALIZER(spares);
static size_t spare_count;

void *op_new(const struct op_type *type, size_t size, const char *label, struct error *error) {
    struct op *op = size <= COMMON_SIZE ? list_pop(&spares, struct op, in_stream) : NULL;
    if (op)
        spare_count--;
    else
        op = malloc(MAX(size, COMMON_SIZE));
    if (!op) {
        error_set_no_memory(error);
        return NULL;
    }
    *op = (struct op){.type = type, .label = label, .size = size, .charge = MAX(size, COMMON_SIZE)};
    return op;
}

void op_free(struct op *op) {
    if (op && op->size <= COMMON_SIZE && spare_count < SPARE_LIMIT) {
        list_prepend(&spares, &op->in_stream);
        spare_count++;
    } else {
        free(op);
    }
}

struct op *op_clone(const struct op *op, struct error *error) {
    struct op *clone = op_new(op->type, op->size, op->label, error);
    if (clone)
        memcpy(clone, op, op->size);
    return clone;
}
