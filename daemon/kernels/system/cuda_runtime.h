#include "../gpud/implied.h"
