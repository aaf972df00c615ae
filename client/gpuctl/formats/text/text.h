#pragma once

#include "common/option.h"

/* For the commands that read data files. */
extern const struct option text_options[];
