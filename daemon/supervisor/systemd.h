/* What systemd is told. Without it, all this does nothing. */
#pragma once

#include "daemon/supervisor/core/supervisor.h"

struct systemd {
    struct supervisor *supervisor;
    uv_timer_t watchdog, status;
    bool is_ready;
};

/* Starts to feed the watchdog from the loop, so that a loop that is stuck starves it. */
void systemd_start(struct systemd *systemd, struct supervisor *supervisor);
void systemd_note_ready(struct systemd *systemd);
void systemd_note_reloading(void);
void systemd_note_stopping(struct systemd *systemd, uint64_t timeout_us);
/* The status text may be out of date. */
void systemd_note_change(struct systemd *systemd);
/* As in `struct supervisor_hooks`. */
void systemd_store(const char *name, int fd);
