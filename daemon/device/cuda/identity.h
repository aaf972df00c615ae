#pragma once

#include "daemon/device/backend.h"

void cuda_identify(int device, struct device_identity *identity);
