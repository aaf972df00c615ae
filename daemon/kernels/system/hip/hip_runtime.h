#include "../../gpud/implied.h"
