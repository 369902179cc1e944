// Sampling by rejection, step for step as on the CPU. Needs RANK, and DRAW, which names a function.

struct Args {
    f64* to;
    const f64* parameters;
    u64 first, key, count;
    Walk<RANK, 1> walk;
};

// As many random numbers as one element needs, whatever the other elements need.
struct Draws {
    u64 counter;
    u32 key;

    INLINE f64 uniform() { return ((f64)(philox(counter, key++) >> 12) + 0.5) / (f64)(1ull << 52); }

    INLINE f64 normal() {
        const f64 radius = sqrt(-2.0 * log(uniform()));
        return radius * cos(6.283185307179586 * uniform());
    }
};

// Marsaglia and Tsang's method (2000).
INLINE f64 draw_gamma(f64 shape, Draws& draws) {
    const f64 mode = (shape < 1 ? shape + 1 : shape) - 1.0 / 3.0, spread = 1 / sqrt(9 * mode);
    while (true) {
        const f64 normal = draws.normal(), uniform = draws.uniform();
        const f64 root = 1 + spread * normal, cube = root * root * root, square = normal * normal;
        const bool is_surely_inside = uniform < 1 - 0.0331 * square * square;
        if (cube > 0 && (is_surely_inside || log(uniform) < 0.5 * square + mode * (1 - cube + log(cube))))
            return shape < 1 ? mode * cube * pow(draws.uniform(), 1 / shape) : mode * cube;
    }
}

// Inversion for a small mean, and otherwise Hoermann's transformed rejection (1993).
INLINE f64 draw_poisson(f64 mean, Draws& draws) {
    if (mean < 10) {
        f64 count = 0, probability = exp(-mean), left = draws.uniform();
        while (left > probability && probability > 0) {
            left -= probability;
            count += 1;
            probability *= mean / count;
        }
        return count;
    }
    if (mean > 1e10) return round(mean + sqrt(mean) * draws.normal());
    const f64 b = 0.931 + 2.53 * sqrt(mean), a = 0.02483 * b - 0.059;
    const f64 height = 1.1239 + 1.1328 / (b - 3.4), squeeze = 0.9277 - 3.6224 / (b - 2);
    while (true) {
        const f64 centred = draws.uniform() - 0.5, level = draws.uniform(), margin = 0.5 - fabs(centred);
        const f64 count = floor((2 * a / margin + b) * centred + mean + 0.43);
        if (margin >= 0.07 && level <= squeeze) return count;
        const f64 hat = level * height / (a / (margin * margin) + b);
        if (count >= 0 && log(hat) <= count * log(mean) - mean - lgamma(count + 1)) return count;
    }
}

KERNEL(sample) {
    const u64 index = thread_index<u64>();
    if (index >= a.count) return;
    i64 at[1];
    a.walk.locate(index, at);
    Draws draws = {a.first + index, (u32)a.key};
    a.to[index] = DRAW(a.parameters[at[0]], draws);
}
