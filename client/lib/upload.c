#include "client/lib/upload.h"

bool upload_send(struct channel *channel, const struct transfer *transfer, struct error *error) {
    for (size_t i = 0; i < transfer_piece_count(transfer, CHUNK_SIZE); i++) {
        struct transfer piece = transfer_piece(transfer, CHUNK_SIZE, i);
        struct write_params params = {
            piece.stream, piece.place, {piece.memory, piece.size}, piece.direction};
        if (!channel_notify(channel, method_write(), &params, error))
            return false;
    }
    return true;
}
