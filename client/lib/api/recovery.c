/* Lets a connection go on after its work was cut off. */
#include "client/lib/api/connection.h"
#include "client/lib/api/info.h"

static bool recover(gpud_connection *connection, struct info *info, struct error *error) {
    wire_interruption report;
    if (!transport_recover(&connection->transport, &report, info->zone, error))
        return false;
    size_t count = report.half_done.count;
    gpud_cut_call *calls = zone_allocate(info->zone, count, sizeof *calls);
    const gpud_cut_call **pointers = zone_allocate(info->zone, count, sizeof(void *));
    if (!calls || !pointers)
        return fail_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        calls[i] =
            (gpud_cut_call){report.half_done.items[i].stream, report.half_done.items[i].what};
        pointers[i] = &calls[i];
    }
    *(gpud_recovery_info *)info->value = (gpud_recovery_info){
        report.reason, count, pointers, report.dropped, report.lost.count, report.lost.items};
    return true;
}

gpud_status gpud_recover(gpud_connection *connection, const gpud_recovery_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!connection_check_owner(connection, &error) ||
        !info_create(&result, sizeof **info, &error) || !recover(connection, &result, &error))
        return api_status(false, &error);
    if (info)
        *info = info_take(&result);
    return GPUD_OK;
}
