/* A little pinned memory for short blocking downloads. The device fills it and writes the fence, so
 * neither the data nor the news passes through the daemon. */
#pragma once

#include "client/lib/mapping.h"
#include "client/lib/transfer.h"
#include "gpud.h"

/* Zeroed, it is new. */
struct tray {
    _Atomic bool claimed;
    unsigned wishes;
    struct mapping *mapping; /* made once it has been wanted often */
};

/* Whether the transfer can use it now. If so, `tray_download` must follow. */
bool tray_claim(gpud_connection *connection, const struct transfer *transfer);
/* Waits for the stream, and so returns and clears its error. Unless it has `landed`, the transfer
 * must then go another way. */
bool tray_download(gpud_connection *connection, const struct transfer *transfer, bool *landed,
                   struct error *error);
