#include "daemon/context/sched/op.h"

#include <stdlib.h>
#include <string.h>

/* A launch with 160 bytes of arguments fits. */
#define COMMON_SIZE 320
#define SPARE_LIMIT 4096

void op_pool_init(struct op_pool *pool) {
    *pool = (struct op_pool){0};
    list_init(&pool->spares);
}

void *op_new(struct op_pool *pool, const struct op_type *type, size_t size, const char *label,
             struct error *error) {
    struct op *op = size <= COMMON_SIZE ? list_pop(&pool->spares, struct op, in_queue) : NULL;
    if (op)
        pool->count--;
    else
        op = malloc(MAX(size, COMMON_SIZE));
    if (!op) {
        error_set_no_memory(error);
        return NULL;
    }
    *op = (struct op){
        .type = type, .pool = pool, .label = label, .size = size, .charge = MAX(size, COMMON_SIZE)};
    return op;
}

void op_free(struct op *op) {
    if (op && op->size <= COMMON_SIZE && op->pool->count < SPARE_LIMIT) {
        list_prepend(&op->pool->spares, &op->in_queue);
        op->pool->count++;
    } else {
        free(op);
    }
}

struct op *op_clone(const struct op *op, struct error *error) {
    struct op *clone = op_new(op->pool, op->type, op->size, op->label, error);
    if (clone)
        memcpy(clone, op, op->size);
    return clone;
}

static void label_snapshot(struct snapshot *snapshot, struct op *op) {
    if (!snapshot_ref(snapshot, &op->label))
        return;
    wire_bytes text = snapshot_span(snapshot, op->label, op->label ? strlen(op->label) : 0);
    if (!snapshot->is_restoring)
        return;
    struct strv *labels = &op->pool->labels;
    strv_printf(labels, "%.*s", (int)text.size, (const char *)text.data);
    op->label = snapshot_add(
        snapshot, labels->failed ? NULL : (void *)labels->items[labels->count - 1], NULL);
}

void op_snapshot(struct snapshot *snapshot, struct op_pool *pool, struct queue *queue,
                 void *pointer) {
    if (!snapshot_ref(snapshot, pointer))
        return;
    SCOPED_ERROR(error);
    struct op *op;
    memcpy(&op, pointer, sizeof(void *));
    size_t size = snapshot_number(snapshot, op ? op->size : 0);
    if (!op) {
        op = snapshot_add(snapshot, op_new(pool, NULL, size, NULL, &error), NULL);
        memset(op + 1, 0, size - sizeof *op);
        memcpy(pointer, &op, sizeof(void *));
    }
    snapshot_constant(snapshot, &op->type);
    label_snapshot(snapshot, op);
    SNAPSHOT(snapshot, op->charge);
    SNAPSHOT(snapshot, op->is_work);
    SNAPSHOT(snapshot, op->changes_memory);
    SNAPSHOT(snapshot, op->follows);
    SNAPSHOT(snapshot, op->writes_variables);
    SNAPSHOT(snapshot, op->cost.fills_device);
    SNAPSHOT(snapshot, op->cost.nanoseconds);
    snapshot_raw(snapshot, &op->cost.rounds, sizeof op->cost.rounds);
    if (op->type->snapshot)
        op->type->snapshot(snapshot, op, queue);
}
