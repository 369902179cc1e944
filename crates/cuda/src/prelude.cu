// What every kernel starts with. It includes no header, so NVRTC needs no toolkit.
// A kernel takes one struct of 8-byte fields, which `Args` in job.rs fills in order.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define THREADS 256
#define WARP 32
#define EVERY_LANE 0xFFFFFFFFu
#define INLINE __forceinline__

// How a kernel gets its struct of arguments: by value up to CUDA's limit, and else by its address.
template <class A, bool = (sizeof(A) > 4096)> struct Passed {
    A value;
    INLINE const A& get() const { return value; }
};
template <class A> struct Passed<A, true> {
    const A* address;
    INLINE const A& get() const { return *address; }
};
#define KERNEL(name)                                                                       \
    INLINE void name##_body(const Args& a);                                                \
    extern "C" __global__ void __launch_bounds__(THREADS) name(const Passed<Args> passed) { \
        name##_body(passed.get());                                                         \
    }                                                                                      \
    INLINE void name##_body(const Args& a)

INLINE f32 as_f32(u32 bits) { return __uint_as_float(bits); }
INLINE f64 as_f64(u64 bits) { return __longlong_as_double((i64)bits); }
INLINE u32 bits_of(f32 x) { return __float_as_uint(x); }
INLINE u64 bits_of(f64 x) { return (u64)__double_as_longlong(x); }

// Both pass NaN on.
template <class T> INLINE T greater(T a, T b) { return a > b || a != a ? a : b; }
template <class T> INLINE T lesser(T a, T b) { return a < b || a != a ? a : b; }

// Integers wrap.
template <class T> INLINE T plus(T a, T b) { return (T)((u64)a + (u64)b); }
template <class T> INLINE T times(T a, T b) { return (T)((u64)a * (u64)b); }
INLINE f32 plus(f32 a, f32 b) { return a + b; }
INLINE f64 plus(f64 a, f64 b) { return a + b; }
INLINE f32 times(f32 a, f32 b) { return a * b; }
INLINE f64 times(f64 a, f64 b) { return a * b; }

// Philox2x32-10.
INLINE u64 philox(u64 counter, u64 key) {
    u32 first = (u32)counter, second = (u32)(counter >> 32);
#pragma unroll
    for (u32 round = 0; round < 10; round++) {
        const u64 product = (u64)first * 0xD256D193u;
        first = (u32)(product >> 32) ^ ((u32)key + round * 0x9E3779B9u) ^ second;
        second = (u32)product;
    }
    return (u64)second << 32 | first;
}

// Elements that move as one.
template <class T, int N> struct alignas(sizeof(T) * N) Pack {
    T at[N];
};

struct Extent {
    u64 length;
    u32 magic, shift;
};

// Takes the position along an axis off an index. A 32-bit index is below 2^31.
INLINE u32 split(u32& index, const Extent& extent) {
    const u32 whole = index;
    index = (__umulhi(whole, extent.magic) + whole) >> extent.shift;
    return whole - index * (u32)extent.length;
}

INLINE u64 split(u64& index, const Extent& extent) {
    const u64 whole = index;
    index = whole / extent.length;
    return whole - index * extent.length;
}

// The points of a space in row-major order, and where some operands have them.
template <int RANK, int OPERANDS> struct Walk {
    struct {
        Extent extent;
        i64 stride[OPERANDS];
    } axis[RANK];

    template <class U> INLINE void locate(U index, i64 (&at)[OPERANDS]) const {
#pragma unroll
        for (int nth = 0; nth < OPERANDS; nth++) at[nth] = 0;
#pragma unroll
        for (int along = RANK - 1; along >= 0; along--) {
            const i64 position = along > 0 ? split(index, axis[along].extent) : index;
#pragma unroll
            for (int nth = 0; nth < OPERANDS; nth++) at[nth] += position * axis[along].stride[nth];
        }
    }
};

// This thread's place in a line of blocks.
template <class U> INLINE U thread_index() { return (U)blockIdx.x * THREADS + threadIdx.x; }

// Combines the values of the threads that share `threadIdx.y`, always in the same order, for the
// first of them. The whole block calls it.
template <class T, class Combine> INLINE T fold_x(T value, Combine combine) {
    __shared__ T of_warp[THREADS / WARP];
    for (u32 gap = lesser<u32>(blockDim.x, WARP) / 2; gap > 0; gap /= 2)
        value = combine(value, __shfl_xor_sync(EVERY_LANE, value, gap));
    if (blockDim.x > WARP) {
        const u32 warps = blockDim.x / WARP, first = threadIdx.y * warps;
        __syncthreads();
        if (threadIdx.x % WARP == 0) of_warp[first + threadIdx.x / WARP] = value;
        __syncthreads();
        if (threadIdx.x == 0)
            for (u32 warp = 1; warp < warps; warp++) value = combine(value, of_warp[first + warp]);
    }
    return value;
}

// The same for the threads that share `threadIdx.x`.
template <class T, class Combine> INLINE T fold_y(T value, Combine combine) {
    __shared__ T of_thread[THREADS];
    const u32 own = threadIdx.y * blockDim.x + threadIdx.x;
    for (u32 gap = blockDim.y / 2; gap > 0; gap /= 2) {
        __syncthreads();
        of_thread[own] = value;
        __syncthreads();
        if (threadIdx.y < gap) value = combine(value, of_thread[own + gap * blockDim.x]);
    }
    return value;
}
