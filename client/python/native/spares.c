/* Keeps the buffers of small results that have ended, for the next results of their size. That
 * saves two calls to the daemon and the zeroing, which cost more than a small layer's own work. */
#include "client/python/native/native.h"

#define SPARE_LIMIT 16

static void push(struct garbage **list, struct garbage *item) {
    item->next = *list;
    *list = item;
}

static struct garbage *pop(struct garbage **list) {
    struct garbage *item = *list;
    *list = item->next;
    return item;
}

bool spares_trim(struct connection *connection, size_t kept) {
    struct garbage **rest = &connection->spares;
    for (; *rest && kept > 0; kept--)
        rest = &(*rest)->next;
    bool has_more = *rest != NULL;
    while (*rest)
        push(&connection->garbage, pop(rest));
    return has_more;
}

void spares_discard(const struct handle *handle) {
    struct connection *connection = handle->connection;
    /* A graph that was recorded during its life may go on using it. */
    bool is_spare = handle->spare_size > 0 && connection->captures_begun == handle->captures_ended;
    handle->owned->spare_size = handle->spare_size;
    push(is_spare ? &connection->spares : &connection->garbage, handle->owned);
    spares_trim(connection, SPARE_LIMIT);
}

uint64_t spares_take(struct connection *connection, u64 size) {
    struct garbage **link = &connection->spares;
    while (*link && (*link)->spare_size != size)
        link = &(*link)->next;
    struct garbage *item = *link ? pop(link) : NULL;
    uint64_t id = item ? item->id : 0;
    free(item);
    return id;
}
