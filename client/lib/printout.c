#include "client/lib/connection.h"
#include "client/lib/info.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PRINTOUT_LIMIT (16 * MIB)

void printout_add(struct printout *printout, const char *text, size_t size) {
    size_t kept = printout->dropped ? 0 : MIN(size, PRINTOUT_LIMIT - bytes_size(&printout->text));
    char *room = kept ? bytes_reserve(&printout->text, kept) : NULL;
    if (room) {
        memcpy(room, text, kept);
        bytes_commit(&printout->text, kept);
    }
    printout->dropped += room ? size - kept : size;
}

void printout_clear(struct printout *printout) {
    bytes_clear(&printout->text);
    *printout = (struct printout){0};
}

static bool printout_take(struct printout *printout, struct info *result, struct error *error) {
    size_t size = bytes_size(&printout->text);
    const char *kept = size ? bytes_data(&printout->text) : "";
    char note[128] = "";
    if (printout->dropped)
        snprintf(note, sizeof note,
                 "%sgpud: %" PRIu64 " more bytes of output were dropped; take it more often\n",
                 size && kept[size - 1] != '\n' ? "\n" : "", printout->dropped);
    size_t note_size = strlen(note);
    char *text = zone_allocate(result->zone, size + note_size + 1, 1);
    if (!text)
        return fail_no_memory(error);
    memcpy(mempcpy(text, kept, size), note, note_size + 1);
    *(gpud_output_info *)result->value = (gpud_output_info){text, size + note_size};
    printout_clear(printout);
    return true;
}

gpud_status gpud_output_take(gpud_connection *connection, const gpud_output_info **output) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!connection_check_owner(connection, &error) || !api_require(output, "output", &error) ||
        !info_create(&result, sizeof **output, &error))
        return api_status(false, &error);
    channel_pump(&connection->channel);
    connection_lock(connection);
    bool ok = printout_take(&connection->channel.printout, &result, &error);
    connection_unlock(connection);
    if (ok)
        *output = info_take(&result);
    return api_status(ok, &error);
}
