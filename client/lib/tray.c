#include "client/lib/tray.h"

#include "client/lib/buffer.h"
#include "client/lib/stream.h"

#include <string.h>

#define TRAY_SIZE (64 * KIB)
/* Pinning takes as long as about this many downloads save. */
#define WISHES_PER_TRAY 256

bool tray_claim(gpud_connection *connection, const struct transfer *transfer) {
    struct tray *tray = &connection->tray;
    if (transfer->rows > 1 || transfer->size == 0 || transfer->size > TRAY_SIZE ||
        connection->fences.count == 0 || atomic_exchange(&tray->claimed, true))
        return false;
    if (!tray->mapping && ++tray->wishes % WISHES_PER_TRAY == 0)
        tray->mapping = buffer_create_own(connection, TRAY_SIZE);
    if (tray->mapping)
        return true;
    tray->claimed = false;
    return false;
}

bool tray_download(gpud_connection *connection, const struct transfer *transfer, bool *landed,
                   struct error *error) {
    static const uint64_t unlikely = UINT64_C(0x9e3779b97f4a7c15);
    struct tray *tray = &connection->tray;
    size_t marked = MIN(transfer->size, sizeof unlikely);
    memcpy(tray->mapping->start, &unlikely, marked);
    struct copy_params copy = {transfer->stream,
                               {tray->mapping->buffer},
                               transfer->place,
                               transfer->size,
                               .direction = transfer->direction};
    bool ok = channel_notify(&connection->channel, method_copy(), &copy, error) &&
              stream_wait(connection, transfer->stream, error);
    /* A wait succeeds even after a failed copy, if another thread's has taken the error. */
    *landed = ok && memcmp(tray->mapping->start, &unlikely, marked) != 0;
    if (*landed)
        memcpy(transfer->memory, tray->mapping->start, transfer->size);
    tray->claimed = false;
    return ok;
}
