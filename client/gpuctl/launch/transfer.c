#include "launch/transfer.h"

#include "common/failure.h"
#include "common/number.h"

#include <stdalign.h>
#include <string.h>

static alignas(max_align_t) char chunk[CHUNK_NUMBERS * NUMBER_MAX_SIZE];

/* Buffers and parameters start as zeros, so data that is all zeros needs no copy. */
static bool copy_data(gpud_connection *connection, struct slot *slot) {
    struct reader *reader = slot->reader;
    size_t size = gpud_type_size(reader->array.type);
    for (uint64_t first = 0; reader->read && first < reader->array.count; first += CHUNK_NUMBERS) {
        size_t count = MIN(CHUNK_NUMBERS, reader->array.count - first);
        if (!reader->read(reader, chunk, first, count))
            return false;
        if (!slot->is_buffer)
            memcpy(slot->bytes + first * size, chunk, count * size);
        else if (!succeeds(gpud_write(connection, slot->buffer, first * size, chunk, count * size)))
            return false;
    }
    return true;
}

/* A shared buffer exists already. */
static bool provide_buffer(gpud_connection *connection, struct slot *slot) {
    const struct array *array = &slot->reader->array;
    uint64_t address, size = array->count * gpud_type_size(array->type);
    if ((!slot->buffer && !succeeds(gpud_alloc(connection, size, &slot->buffer))) ||
        !succeeds(gpud_buffer_address(connection, gpud_at(slot->buffer, 0), &address)))
        return false;
    memcpy(slot->bytes, &address, sizeof address);
    return true;
}

bool transfer_upload(gpud_connection *connection, struct slot *slot) {
    if (!slot->reader)
        return true;
    return (!slot->is_buffer || provide_buffer(connection, slot)) && copy_data(connection, slot);
}

bool transfer_download(gpud_connection *connection, const struct slot *slot,
                       chunk_consumer *consume, void *context) {
    const struct array *array = &slot->reader->array;
    size_t size = gpud_type_size(array->type);
    for (uint64_t first = 0; first < array->count; first += CHUNK_NUMBERS) {
        size_t count = MIN(CHUNK_NUMBERS, array->count - first);
        if (!succeeds(gpud_read(connection, chunk, slot->buffer, first * size, count * size)) ||
            !consume(context, array, chunk, first, count))
            return false;
    }
    return true;
}
