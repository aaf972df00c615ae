#include "../gpud/assert.h"
