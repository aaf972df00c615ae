/* What systemd is told. Without it, all this does nothing. */
#pragma once

#include <stdint.h>

/* Starts to feed the watchdog from the loop, so that a loop that is stuck starves it. */
void service_start(void);
void service_note_ready(void);
void service_note_reloading(void);
void service_note_stopping(uint64_t timeout_us);
/* The status text may be out of date. */
void service_note_change(void);
