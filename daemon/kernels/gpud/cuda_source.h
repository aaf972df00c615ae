/* For a .cu file, whose portable parts ask for CUDA's compiler by name. */
#pragma once

#ifndef __CUDACC__
#define __CUDACC__ 1
#endif
/* It has atomics on doubles, and no tensor cores, for which sources turn to assembly. */
#ifndef __CUDA_ARCH__
#define __CUDA_ARCH__ 600
#endif
