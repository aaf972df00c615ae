#include <gpud/half.h>
