/* Tells the sources that cannot store an address of their own, so that llvm/stored_address.h need
 * not be asked about them. */
#pragma once

#include "daemon/compiler/frontend/parser.h"

/* Whether the code uses a variable, a text or a function other than by reading, writing or calling
 * it in place, or has virtual functions. In doubt, it does. */
bool taken_address_find(const struct parser *parser);
