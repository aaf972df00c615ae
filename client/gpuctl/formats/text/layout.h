/* Finds out from the start of a text what separates its cells, and which columns to read. */
#pragma once

#include "formats/text/row.h"

/* Sets the delimiter, and all of the layout but its mark. `column` is a name, a position from 1,
 * or NULL for all but those of row labels. */
bool layout_find(struct cells *cells, const char *column, struct layout *layout);
