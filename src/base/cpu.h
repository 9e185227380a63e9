/* Run-time SIMD dispatch, since login and compute nodes may have different CPUs. */
#ifndef KF_BASE_CPU_H
#define KF_BASE_CPU_H

/* Set by tests, to compare the scalar code with its AVX2 clones. */
extern bool kf_disable_avx2;

#ifdef __x86_64__
#include <immintrin.h>

/* Marks a function that may be called only if kf_has_avx2(). */
#define KF_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))

static inline bool kf_has_avx2(void)
{
    return !kf_disable_avx2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("pclmul");
}

/* Compiles a KF_ALWAYS_INLINE function a second time, for AVX2. KF_DISPATCH(kernel, ...) calls the
 * version that the CPU supports. */
#define KF_DEFINE_AVX2_CLONE(type, kernel, parameters, ...)                                        \
    KF_AVX2 static type kernel##_avx2 parameters                                                   \
    {                                                                                              \
        return kernel(__VA_ARGS__);                                                                \
    }
#define KF_DISPATCH(kernel, ...) (kf_has_avx2() ? kernel##_avx2(__VA_ARGS__) : kernel(__VA_ARGS__))
#else
#define KF_DEFINE_AVX2_CLONE(type, kernel, parameters, ...)
#define KF_DISPATCH(kernel, ...) kernel(__VA_ARGS__)
#endif

#endif
