// The part of CUDA C++ that ndweave's kernels use, for the host's compiler. It includes no standard
// header, which keeps compiling quick.
#include "machine.h"

#define EXPORTED __attribute__((visibility("default")))
#define __global__ EXPORTED
#define __launch_bounds__(threads)
#define __forceinline__ inline
#define __noinline__
// One block runs at a time.
#define __shared__ static

static Machine* machine;
#define threadIdx (machine->thread)
#define blockIdx (machine->block)
#define blockDim (machine->block_size)
#define gridDim (machine->grid_size)

inline void __syncthreads() { machine->sync_block(); }
inline void __syncwarp() { machine->sync_warp(); }

inline unsigned own_lane() { return (threadIdx.y * blockDim.x + threadIdx.x) % 32; }

template <class T> T __shfl_sync(unsigned mask, T value, unsigned lane) {
    if (mask != ~0u) __builtin_trap();
    union {
        unsigned long long bits;
        T value;
    } both = {};
    both.value = value;
    both.bits = machine->exchange(both.bits, lane % 32);
    return both.value;
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, unsigned gap) {
    return __shfl_sync(mask, value, own_lane() ^ gap);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned gap) {
    return __shfl_sync(mask, value, own_lane() - (own_lane() < gap ? 0 : gap));
}

#define __uint_as_float(bits) __builtin_bit_cast(float, bits)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)
#define __longlong_as_double(bits) __builtin_bit_cast(double, bits)
#define __double_as_longlong(x) __builtin_bit_cast(long long, x)
#define __umulhi(a, b) (unsigned)((unsigned long long)(a) * (b) >> 32)

// On a GPU, these two are an instruction each.
inline float from_f16(unsigned short half) { return __builtin_bit_cast(_Float16, half); }
inline unsigned short to_f16(float x) { return __builtin_bit_cast(unsigned short, (_Float16)x); }

#define OF_ONE(name) double name(double); float name##f(float);
#define OF_TWO(name) double name(double, double); float name##f(float, float);
extern "C" {
OF_ONE(fabs) OF_ONE(floor) OF_ONE(ceil) OF_ONE(trunc) OF_ONE(rint) OF_ONE(round) OF_ONE(sqrt)
OF_ONE(cbrt) OF_ONE(exp) OF_ONE(expm1) OF_ONE(log) OF_ONE(log2) OF_ONE(log10) OF_ONE(log1p)
OF_ONE(sin) OF_ONE(cos) OF_ONE(tan) OF_ONE(asin) OF_ONE(acos) OF_ONE(atan) OF_ONE(sinh) OF_ONE(cosh)
OF_ONE(asinh) OF_ONE(acosh) OF_ONE(atanh) OF_ONE(erf) OF_ONE(erfc) OF_ONE(tgamma) OF_ONE(lgamma)
OF_TWO(pow) OF_TWO(fmod) OF_TWO(hypot) OF_TWO(copysign)
double fma(double, double, double);
float fmaf(float, float, float);
}
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }

// The C library lacks this one. It is found by bisection on the bits of the answer.
inline double erfinv(double y) {
    const double size = fabs(y);
    if (!(size < 1)) return size == 1 ? y / 0.0 : __builtin_nan("");
    long long low = 0, high = __double_as_longlong(6.0);
    while (low < high) {
        const long long middle = low + (high - low) / 2;
        const double x = __longlong_as_double(middle);
        if (size < 0.5 ? erf(x) < size : erfc(x) > 1 - size) low = middle + 1; else high = middle;
    }
    return copysign(__longlong_as_double(low), y);
}
inline float erfinvf(float y) { return erfinv(y); }

// Follows the source. It tells the driver how to call the kernels.
#define ENTRANCE                                                                           \
    extern "C" EXPORTED const unsigned long argument_bytes = sizeof(Args);                 \
    extern "C" EXPORTED void invoke(Machine* on, void* kernel, const void* arguments) {    \
        machine = on;                                                                      \
        ((void (*)(Passed<Args>))kernel)(*(const Passed<Args>*)arguments);                 \
    }
