#include "daemon/supervisor/service.h"

#include "daemon/supervisor/contexts.h"
#include "daemon/supervisor/supervisor.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#define STATUS_MILLISECONDS 250
/* For the contexts to leave the driver. */
#define STOP_MARGIN_US 15000000

static uv_timer_t watchdog, status;
static bool is_ready;

static void on_watchdog(uv_timer_t *timer) {
    (void)timer;
    sd_notify(0, "WATCHDOG=1");
}

void service_start(void) {
    uv_timer_init(supervisor_loop(), &watchdog);
    uv_timer_init(supervisor_loop(), &status);
    uv_unref((uv_handle_t *)&watchdog);
    uv_unref((uv_handle_t *)&status);
    uint64_t limit_us;
    if (sd_watchdog_enabled(0, &limit_us) > 0)
        uv_timer_start(&watchdog, on_watchdog, 0, MAX(limit_us / 4000, 1));
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void send_status(uv_timer_t *timer) {
    (void)timer;
    struct load load = contexts_load(NULL);
    SCOPED_BYTES(text);
    bytes_printf(&text, "%s: %" PRIu64 " client%s in %" PRIu64 " context%s on %zu device%s",
                 supervisor_is_stopping() ? "Stopping" : "Serving", load.clients,
                 plural(load.clients), load.contexts, plural(load.contexts), devices_count(),
                 plural(devices_count()));
    devices_for_each(device)
        if (device_has_failed(device) || device->drained)
            bytes_printf(&text, "; %s %s", device->id,
                         device_has_failed(device) ? "has failed" : "is drained");
    if (supervisor_config_problem())
        bytes_printf(&text, "; the last reload was refused");
    sd_notifyf(0, "STATUS=%s", bytes_text(&text));
}

void service_note_ready(void) {
    is_ready = sd_notify(0, "READY=1") > 0;
    service_note_change();
}

void service_note_reloading(void) {
    sd_notify(0, "RELOADING=1");
}

void service_note_stopping(uint64_t timeout_us) {
    sd_notifyf(0, "STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRIu64, timeout_us + STOP_MARGIN_US);
    service_note_change();
}

void service_note_change(void) {
    if (is_ready && !uv_is_active((uv_handle_t *)&status))
        uv_timer_start(&status, send_status, STATUS_MILLISECONDS, 0);
}
