// Macros for headers that compile both as C and as CUDA C++.
#pragma once

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "text is loaded into integers");

// INLINE forces inlining, so that constant arguments fold. NOINLINE keeps a cold function out of
// the hot loops. HOST_DEVICE leaves the choice to the compiler, and under nvcc also allows calls
// from a header's host functions.
#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#define NOINLINE static __device__ __noinline__
#define HOST_DEVICE static inline __host__ __device__
#define UNROLLED _Pragma("unroll")
#else
#define INLINE [[gnu::always_inline]] static inline
#define NOINLINE [[gnu::noinline, maybe_unused]] static
#define HOST_DEVICE static inline
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
