/* The handles that programs hold. A handle is a slot's number and generation, and no address, so a
 * stale or wild one is recognised. It never equals the address of a function in a program that is
 * position-independent or smaller than 4 GiB. */
#pragma once

enum handle_kind {
    HANDLE_STREAM = 1,
    HANDLE_EVENT,
    HANDLE_POOL,
    HANDLE_MODULE,
    HANDLE_FUNCTION,
    HANDLE_LIBRARY,
    HANDLE_LINK,
    HANDLE_PROGRAM,
    HANDLE_GRAPH,
    HANDLE_GRAPH_NODE,
    HANDLE_GRAPH_EXEC,
    HANDLE_USER_OBJECT
};

/* NULL when memory runs out, or 16 million handles are alive. */
void *handle_create(enum handle_kind kind, void *object);

/* The object, or NULL unless this is a live handle of that kind. Takes no lock. */
void *handle_find(enum handle_kind kind, const void *handle);

/* The same, and ends the handle. Of two threads that race, one gets the object. */
void *handle_take(enum handle_kind kind, const void *handle);
