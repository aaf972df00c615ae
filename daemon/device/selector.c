#include "daemon/device/selector.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char hex_digits[] = "0123456789abcdefABCDEF";

/* Reads 1 to `limit` digits and the character `end`. */
static bool read_field(const char **text, size_t limit, char end, unsigned *number) {
    size_t size = strspn(*text, hex_digits);
    if (size == 0 || size > limit || (*text)[size] != end)
        return false;
    *number = (unsigned)strtoul(*text, NULL, 16);
    *text += size + 1;
    return true;
}

bool pci_address_parse(const char *text, char address[PCI_ADDRESS_SIZE]) {
    unsigned domain = 0, bus, slot, function;
    bool has_domain = strchr(text, ':') != strrchr(text, ':');
    return (!has_domain || read_field(&text, 8, ':', &domain)) && read_field(&text, 2, ':', &bus) &&
           read_field(&text, 2, '.', &slot) && read_field(&text, 1, '\0', &function) &&
           snprintf(address, PCI_ADDRESS_SIZE, "%04x:%02x:%02x.%x", domain, bus, slot, function) >
               0;
}
