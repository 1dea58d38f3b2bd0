// NVIDIA's cuda.h declares host functions, which NVRTC refuses; sources include it by habit.
#ifndef SGC_CUDA_H
#define SGC_CUDA_H

#include <stdint.h>

typedef unsigned long long CUtexObject, CUsurfObject;

#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)

#endif
