// Gives one axis another length. Needs T, U, ADJOINT, and one of CORNERS, CENTRES and MEAN.

struct Args {
    T* to;
    const T* from;
    // The axis in `to`, and the elements between its positions.
    Extent axis, inner;
    u64 old_length, new_length, count;
};

// The old pixels that make a new one. The last has a weight of its own.
struct Window {
    U first, last;
    T weight, last_weight;
};

INLINE Window window_of(const Args& a, U at) {
#ifdef MEAN
    const U first = at * a.old_length / a.new_length;
    const U end = ((at + 1) * a.old_length + a.new_length - 1) / a.new_length;
    const T weight = (T)(1.0 / (end - first));
    return {first, end - 1, weight, weight};
#else
#ifdef CORNERS
    const f64 wanted = (f64)at * (f64)(a.old_length - 1) / (f64)(a.new_length - 1);
#else
    const f64 wanted = (at + 0.5) * (f64)a.old_length / (f64)a.new_length - 0.5;
#endif
    const f64 position = a.new_length == 1 ? 0 : lesser(greater(wanted, 0.0), (f64)(a.old_length - 1));
    const f64 gap = ceil(position) - position;
    return {(U)position, (U)ceil(position), (T)gap, (T)(1 - gap)};
#endif
}

KERNEL(resample) {
    const U index = thread_index<U>();
    if (index >= (U)a.count) return;
    U outer = index;
    const U within = split(outer, a.inner), at = split(outer, a.axis), step = (U)a.inner.length;
    const T* const line = a.from + outer * (U)(ADJOINT ? a.new_length : a.old_length) * step + within;
    T sum = 0;
    if (ADJOINT) {
        // Windows only move forwards, so those that hold this pixel follow one another.
        U reader = 0;
        for (U end = (U)a.new_length; reader < end;) {
            const U middle = reader + (end - reader) / 2;
            if (window_of(a, middle).last < at) reader = middle + 1; else end = middle;
        }
        for (; reader < (U)a.new_length; reader++) {
            const Window window = window_of(a, reader);
            if (window.first > at) break;
            sum += (at == window.last ? window.last_weight : window.weight) * line[reader * step];
        }
    } else {
        const Window window = window_of(a, at);
        for (U pixel = window.first; pixel <= window.last; pixel++)
            sum += (pixel == window.last ? window.last_weight : window.weight) * line[pixel * step];
    }
    a.to[index] = sum;
}
