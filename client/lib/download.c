#include "client/lib/download.h"

#include <stdlib.h>
#include <string.h>

struct chunk {
    struct call call;
    struct download *download;
    wire_bytes data;
};

struct download {
    struct list in_downloads;
    struct downloads *downloads;
    struct transfer transfer;
    _Atomic size_t reads_out;
    bool held; /* by the thread that sends the reads */
    struct error failure;
    struct chunk chunks[];
};

void downloads_init(struct downloads *downloads) {
    list_init(&downloads->pending);
}

static void download_free(struct download *download) {
    error_clear(&download->failure);
    free(download);
}

void downloads_clear(struct downloads *downloads) {
    struct download *download;
    while ((download = list_pop(&downloads->pending, struct download, in_downloads)))
        download_free(download);
}

/* Under the state lock. */
static void download_retire(struct download *download) {
    if (download->held || download->reads_out > 0)
        return;
    list_remove(&download->in_downloads);
    download->downloads->pending_count--;
    download_free(download);
}

static void on_chunk_end(struct call *call, const struct error *failure) {
    struct chunk *chunk = CONTAINER_OF(call, struct chunk, call);
    struct download *download = chunk->download;
    struct transfer piece =
        transfer_piece(&download->transfer, CHUNK_SIZE, (size_t)(chunk - download->chunks));
    if (failure) {
        if (download->failure.status == STATUS_OK)
            error_copy(&download->failure, failure);
    } else if (chunk->data.size != piece.size) {
        error_set(&download->failure, STATUS_PROTOCOL_ERROR, "a read of %zu bytes returned %zu",
                  piece.size, chunk->data.size);
    } else if (chunk->data.size > 0) {
        memcpy(piece.memory, chunk->data.data, chunk->data.size);
    }
    download->downloads->ended_count++;
    download->reads_out--;
    download_retire(download);
}

static bool request_chunk(struct download *download, size_t index, struct channel *channel,
                          bool blocking, struct error *error) {
    struct transfer piece = transfer_piece(&download->transfer, CHUNK_SIZE, index);
    struct read_params params = {piece.stream, piece.place, piece.size, .keep_error = true,
                                 .direction = piece.direction};
    struct chunk *chunk = &download->chunks[index];
    chunk->download = download;
    chunk->call = (struct call){method_read(), &params, .result = &chunk->data,
                                .in_background = !blocking, .on_end = on_chunk_end};
    download->reads_out++;
    if (channel_start(channel, &chunk->call, error))
        return true;
    download->reads_out--;
    return false;
}

static bool has_no_reads_out(const void *download) {
    return ((const struct download *)download)->reads_out == 0;
}

static bool download_await(struct download *download, struct channel *channel,
                           struct error *error) {
    if (!channel_wait(channel, (struct condition){has_no_reads_out, download}, error))
        return false;
    if (download->failure.status == STATUS_OK)
        return true;
    error_copy(error, &download->failure);
    return false;
}

bool downloads_add(struct downloads *downloads, struct channel *channel,
                   const struct transfer *transfer, bool blocking, struct error *error) {
    size_t count = transfer_piece_count(transfer, CHUNK_SIZE);
    struct download *download = calloc(1, sizeof *download + count * sizeof(struct chunk));
    if (!download)
        return fail_no_memory(error);
    download->downloads = downloads;
    download->transfer = *transfer;
    download->held = true;
    pthread_mutex_lock(&channel->state_lock);
    list_append(&downloads->pending, &download->in_downloads);
    downloads->pending_count++;
    pthread_mutex_unlock(&channel->state_lock);

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = request_chunk(download, i, channel, blocking, error);
    /* A caller who is told of a failure may free the destination, so nothing may land later. */
    if (blocking || !ok)
        ok = download_await(download, channel, error) && ok;

    pthread_mutex_lock(&channel->state_lock);
    download->held = false;
    download_retire(download);
    pthread_mutex_unlock(&channel->state_lock);
    return ok;
}

struct progress {
    const struct downloads *downloads;
    uint64_t ended_count;
};

static bool has_progressed(const void *subject) {
    const struct progress *progress = subject;
    return progress->downloads->ended_count != progress->ended_count;
}

static bool is_expected(const struct downloads *downloads, uintptr_t start, size_t size) {
    list_for_each(download, &downloads->pending, struct download, in_downloads) {
        const struct transfer *transfer = &download->transfer;
        uintptr_t to = (uintptr_t)transfer->memory;
        uintptr_t end = to + (transfer->rows - 1) * transfer->memory_pitch + transfer->size;
        if (download->reads_out > 0 && MAX(start, to) < MIN(start + size, end))
            return true;
    }
    return false;
}

bool downloads_settle(struct downloads *downloads, struct channel *channel, uintptr_t start,
                      size_t size, struct error *error) {
    while (downloads->pending_count > 0) {
        pthread_mutex_lock(&channel->state_lock);
        struct progress progress = {downloads, downloads->ended_count};
        bool expected = is_expected(downloads, start, size);
        pthread_mutex_unlock(&channel->state_lock);
        if (!expected)
            break;
        if (!channel_wait(channel, (struct condition){has_progressed, &progress}, error))
            return false;
    }
    return channel_check(channel, error);
}
