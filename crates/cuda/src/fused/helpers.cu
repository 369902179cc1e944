// What generated kernels call: conversions, integer arithmetic, and moving packs of elements.

#ifdef __CUDA_ARCH__
INLINE f32 from_f16(u16 half) {
    f32 x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
    return x;
}

INLINE u16 to_f16(f32 x) {
    u16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
    return half;
}
#endif

INLINE f32 from_bf16(u16 half) { return as_f32((u32)half << 16); }

INLINE u16 to_bf16(f32 x) {
    const u32 bits = bits_of(x);
    return (u16)(x != x ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

// Rounding this again, to 16 bits, gives what rounding once would.
INLINE f32 round_to_odd(f64 x) {
    const f32 nearest = (f32)x;
    return as_f32((bits_of(nearest) - (fabs((f64)nearest) > fabs(x))) | ((f64)nearest != x));
}

template <class T, class F> INLINE T saturate(F x, T least, T greatest) {
    const F limit = (F)(greatest / 2 + 1) * 2;
    return x >= limit ? greatest : x > (F)least ? (T)x : x == x ? least : 0;
}

template <class T> INLINE bool is_minus_one(T x) { return (T)-1 < (T)1 && x == (T)-1; }
template <class T> INLINE T negated(T x) { return (T)(0 - (u64)x); }
template <class T> INLINE T magnitude(T x) { return x > 0 ? x : negated(x); }
template <class T> INLINE T quotient(T a, T b) { return b == 0 ? 0 : is_minus_one(b) ? negated(a) : a / b; }
template <class T> INLINE T residue(T a, T b) { return b == 0 || is_minus_one(b) ? 0 : a % b; }

template <class T> INLINE T shifted_left(T a, T count) {
    return (u64)count < 8 * sizeof(T) ? (T)((u64)a << count) : 0;
}

template <class T> INLINE T shifted_right(T a, T count) {
    return (u64)count < 8 * sizeof(T) ? a >> count : a >> (8 * sizeof(T) - 1) >> 1;
}

template <class T> INLINE T integer_power(T base, T exponent) {
    if (exponent < (T)1 && exponent != 0) {
        if (base != 1 && !is_minus_one(base)) return 0;
        exponent &= 1;
    }
    T result = 1;
    for (; exponent != 0; exponent >>= 1, base = times(base, base))
        if (exponent & 1) result = times(result, base);
    return result;
}

// `left` is how many of a pack's elements lie in their row. Nothing depends on the others, and a
// load of them is harmless, since blocks of memory end at multiples of any pack.
template <int N, class T> INLINE Pack<T, N> load_vector(const T* from) { return *(const Pack<T, N>*)from; }

template <int N, class T, class I> INLINE Pack<T, N> load_strided(const T* from, I stride, int left) {
    Pack<T, N> pack;
#pragma unroll
    for (int at = 0; at < N; at++) pack.at[at] = from[at < left ? at * stride : 0];
    return pack;
}

template <int N, class T> INLINE void store(T* to, const Pack<T, N>& pack, int left) {
    if (left >= N) {
        *(Pack<T, N>*)to = pack;
    } else {
#pragma unroll
        for (int at = 0; at < N - 1; at++)
            if (at < left) to[at] = pack.at[at];
    }
}
