/* The probe process: asks a runtime for its devices, so that the supervisor need not load it. */
#pragma once

int probe_main(void);
