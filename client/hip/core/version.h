#pragma once

/* 5, 6 or 7: which of HIP's major versions this library stands in for. */
extern const int hip_major;
