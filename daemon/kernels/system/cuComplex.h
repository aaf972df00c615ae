#include <gpud/complex.h>
