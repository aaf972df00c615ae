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

bool tray_download(gpud_connection *connection, const struct transfer *transfer,
                   struct error *error) {
    struct tray *tray = &connection->tray;
    struct copy_params copy = {transfer->stream,
                               {tray->mapping->buffer},
                               transfer->place,
                               transfer->size,
                               .direction = transfer->direction};
    bool ok = channel_notify(&connection->channel, method_copy(), &copy, error) &&
              stream_wait(connection, transfer->stream, error);
    if (ok)
        memcpy(transfer->memory, tray->mapping->start, transfer->size);
    tray->claimed = false;
    return ok;
}
