/* The ways in which an admin or a client names a device. */
#pragma once

#include "daemon/device/backend.h"

#define UUID_BYTES 16

/* Takes `c1:00.0`, `0000:C1:00.0` or `00000000:c1:00.0`, and writes it as the kernel does. */
bool pci_address_parse(const char *text, char address[PCI_ADDRESS_SIZE]);
