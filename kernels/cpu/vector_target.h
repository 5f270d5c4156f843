// The implementation of vector.h for the instruction set that this file is compiled for.
#pragma once

#if defined(__AVX512F__)
#include "kernels/cpu/vector_avx512.h"
#elif defined(__AVX2__)
#include "kernels/cpu/vector_avx2.h"
#else
#include "kernels/cpu/vector_portable.h"
#endif
