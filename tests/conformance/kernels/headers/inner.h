#pragma once

#define INNER (2 * BASE)
