// Windows that slide over images of three axes, of which the first two may have length 1.
// Needs T, U and I; the functions taps, stride, dilation and padding of an axis; FIRST_AXIS, the
// first that is real; and the name of one kernel below. Every thread gathers, so no sum is a race.

struct Args {
    T* to;
    const T* from;
    // The guide of a pool, or what else the kernel says.
    const T* other;
    Extent sides[3], windows[3];
    // What a thread counts within a plane, the planes in one image of `to`, and those in a group.
    Extent plane, planes, group;
    // The first window of a block, or the planes of `from` in a group, and those in an image.
    u64 first, sources;
    u64 count;
};

constexpr I TAPS = taps(0) * taps(1) * taps(2);

struct Point {
    I at[3];
};

INLINE Point point_of(U index, const Extent (&extents)[3]) {
    Point point = {};
    point.at[2] = FIRST_AXIS < 2 ? split(index, extents[2]) : index;
    if (FIRST_AXIS < 2) point.at[1] = FIRST_AXIS < 1 ? split(index, extents[1]) : index;
    if (FIRST_AXIS < 1) point.at[0] = index;
    return point;
}

INLINE I area(const Extent (&extents)[3]) { return (I)extents[0].length * (I)extents[1].length * (I)extents[2].length; }

// Calls `visit` with the taps whose distance from the window's start may be between the bounds.
// A short window gets a loop that unrolls, and a long one may reach far beyond its image.
template <int AXIS, bool ALL, class Visit> INLINE void for_taps_between(I least, I greatest, Visit visit) {
    if constexpr (taps(AXIS) <= 7) {
#pragma unroll
        for (I tap = 0; tap < taps(AXIS); tap++) visit(tap);
    } else {
        const I last = ALL ? taps(AXIS) - 1 : lesser<I>(greatest / dilation(AXIS), taps(AXIS) - 1);
        for (I tap = ALL ? 0 : greater<I>(least / dilation(AXIS), 0); tap <= last; tap++) visit(tap);
    }
}

// Calls `visit(tap, pixel, is_inside)` for the taps of a window that are inside, or for ALL.
template <bool ALL = false, int AXIS = FIRST_AXIS, class Visit>
INLINE void for_pixels(const Args& a, Point window, Visit visit, I tap = 0, I pixel = 0, bool is_inside = true) {
    if constexpr (AXIS == 3) {
        visit(tap, pixel, is_inside);
    } else {
        const I side = (I)a.sides[AXIS].length, start = window.at[AXIS] * stride(AXIS) - padding(AXIS);
        for_taps_between<AXIS, ALL>(-start, side - 1 - start, [&](I own) {
            const I at = start + own * dilation(AXIS);
            const bool is_in = (U)at < (U)side;
            if (ALL || is_in)
                for_pixels<ALL, AXIS + 1>(a, window, visit, tap * taps(AXIS) + own, is_in ? pixel * side + at : 0, is_inside && is_in);
        });
    }
}

// Calls `visit(tap, window)` for the windows that have a tap on a pixel.
template <int AXIS = FIRST_AXIS, class Visit>
INLINE void for_windows(const Args& a, Point pixel, Visit visit, I tap = 0, I window = 0) {
    if constexpr (AXIS == 3) {
        visit(tap, window);
    } else {
        const I windows = (I)a.windows[AXIS].length, end = pixel.at[AXIS] + padding(AXIS);
        for_taps_between<AXIS, false>(end - (windows - 1) * stride(AXIS), end, [&](I own) {
            const I start = end - own * dilation(AXIS);
            const U at = (U)start / stride(AXIS);
            if (start >= 0 && (U)start % stride(AXIS) == 0 && at < (U)windows)
                for_windows<AXIS + 1>(a, pixel, visit, tap * taps(AXIS) + own, window * windows + (I)at);
        });
    }
}

// The pixel at which a window of the guide is greatest, or -1.
INLINE I winner(const Args& a, const T* guide, Point window) {
    I found = -1;
    T best = 0;
    for_pixels(a, window, [&](I, I pixel, bool) {
        const T value = guide[pixel];
        if (found < 0 || value > best || (value != value && best == best)) found = pixel, best = value;
    });
    return found;
}

#ifndef FILTERS
KERNEL(windows) {
    const U index = thread_index<U>();
    if (index >= (U)a.count) return;
    U plane = index;
    const U within = split(plane, a.plane);
    const I pixels = area(a.sides), windows = area(a.windows);
    T sum = 0;
#if defined(POOL_SUM)
    for_pixels(a, point_of(within, a.windows), [&](I, I pixel, bool) { sum += a.from[plane * pixels + pixel]; });
#elif defined(POOL_GREATEST)
    const I pixel = winner(a, a.other + plane * pixels, point_of(within, a.windows));
    if (pixel >= 0) sum = a.from[plane * pixels + pixel];
#elif defined(WINNERS)
    ((I*)a.to)[index] = winner(a, a.other + plane * pixels, point_of(within, a.windows));
#elif defined(UNPOOL_SUM)
    for_windows(a, point_of(within, a.sides), [&](I, I window) { sum += a.from[plane * windows + window]; });
#elif defined(UNPOOL_GREATEST)
    // `other` has the winners.
    for_windows(a, point_of(within, a.sides), [&](I, I window) {
        if (((const I*)a.other)[plane * windows + window] == (I)within) sum += a.from[plane * windows + window];
    });
#elif defined(PATCH)
    // A block of patches is [plane, tap, window].
    for_pixels<true>(a, point_of((U)a.first + within, a.windows), [&](I tap, I pixel, bool is_inside) {
        a.to[(plane * TAPS + tap) * (U)a.plane.length + within] = is_inside ? a.from[plane * pixels + pixel] : 0;
    });
#elif defined(UNPATCH)
    // `sources` is the number of windows in the block. Later blocks add to the first.
    if (a.first > 0) sum = a.to[index];
    for_windows(a, point_of(within, a.sides), [&](I tap, I window) {
        const U at = window - (I)a.first;
        if (at < (U)a.sources) sum += a.from[(plane * TAPS + tap) * (U)a.sources + at];
    });
#else
    // A convolution with few planes in a group. `other` has the filters.
    const U own = split(plane, a.planes), mixed = (U)a.first;
    U group = own;
    const U member = split(group, a.group), first = plane * (U)a.sources + group * mixed;
    for (U source = 0; source < mixed; source++) {
#if defined(FORWARD)
        const T* const filter = a.other + (own * mixed + source) * TAPS;
        for_pixels(a, point_of(within, a.windows), [&](I tap, I pixel, bool) {
            sum = fma(a.from[(first + source) * pixels + pixel], filter[tap], sum);
        });
#elif defined(IMAGE)
        const T* const filter = a.other + ((group * mixed + source) * (U)a.group.length + member) * TAPS;
        for_windows(a, point_of(within, a.sides), [&](I tap, I window) {
            sum = fma(a.from[(first + source) * windows + window], filter[tap], sum);
        });
#endif
    }
#endif
#if !defined(WINNERS) && !defined(PATCH)
    a.to[index] = sum;
#endif
}
#else
// A block sums one share of one weight's gradient. `from` is the image, and `other` the output.
KERNEL(windows) {
    const U mixed = (U)a.first, tap = blockIdx.x % TAPS, feature = blockIdx.x / TAPS / mixed;
    const U channel = feature / (U)a.group.length * mixed + blockIdx.x / TAPS % mixed;
    const I offsets[3] = {(I)(tap / (taps(1) * taps(2))), (I)(tap / taps(2) % taps(1)), (I)(tap % taps(2))};
    T sum = 0;
    for (U index = blockIdx.y * THREADS + threadIdx.x; index < (U)a.count; index += gridDim.y * THREADS) {
        U image = index;
        const U window = split(image, a.plane);
        const Point point = point_of(window, a.windows);
        U pixel = image * (U)a.sources + channel;
        bool is_inside = true;
#pragma unroll
        for (int axis = FIRST_AXIS; axis < 3; axis++) {
            const U at = point.at[axis] * stride(axis) - padding(axis) + offsets[axis] * dilation(axis);
            is_inside &= at < (U)a.sides[axis].length;
            pixel = pixel * (U)a.sides[axis].length + at;
        }
        const T output = a.other[(image * (U)a.planes.length + feature) * (U)a.plane.length + window];
        sum = fma(is_inside ? a.from[pixel] : 0, output, sum);
    }
    sum = fold_x(sum, [](T x, T y) { return x + y; });
    if (threadIdx.x == 0) a.to[(u64)blockIdx.y * gridDim.x + blockIdx.x] = sum;
}
#endif
