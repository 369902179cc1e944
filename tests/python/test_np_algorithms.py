"""Sorts, selection, counting and their like give NumPy's answers at the sizes where they differ."""

import numpy
import pytest
from ndweave import nd, np
from support import NUMPY_DTYPES, sample

# Around the lengths at which a sort changes its method, or is shared among threads.
LENGTHS = [2, 65, 700, 5000, 70_001, 300_000]


def spreads(rng, length, dtype):
    """Values that are spread in ways which try a radix sort or a table of cells."""
    yield sample(rng, (length,), dtype)
    yield rng.integers(0, 3, length).astype(dtype)
    yield numpy.sort(sample(rng, (length,), dtype))[::-1].copy()
    yield rng.integers(0, 256, length * numpy.dtype(dtype).itemsize, "uint8").view(dtype)
    yield (numpy.arange(length) % 97).astype(dtype)
    if numpy.dtype(dtype).kind == "f":
        yield rng.lognormal(0, 9, length).astype(dtype)
        odd = [0.0, -0.0, numpy.nan, -numpy.nan, numpy.inf, -numpy.inf, 1, 1 + 1e-7]
        yield rng.choice(odd, length).astype(dtype)


def assert_equal(ours, theirs):
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_equal(*pair)
        return
    assert numpy.asarray(ours).dtype == theirs.dtype
    numpy.testing.assert_array_equal(numpy.asarray(ours), theirs)


def assert_near(ours, theirs, tolerance=1e-12):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    numpy.testing.assert_allclose(numpy.asarray(ours), theirs, tolerance, tolerance)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "uint64"])
def test_sorts_are_stable_and_keep_every_bit(rng, length, dtype):
    for values in spreads(rng, length, dtype):
        ours, rising = np.array(values), numpy.argsort(values, kind="stable")
        falling = (length - 1 - numpy.argsort(values[::-1], kind="stable"))[::-1]
        for descending, order in [(False, rising), (True, falling)]:
            assert_equal(np.argsort(ours, descending=descending), order)
            assert np.sort(ours, descending=descending).tobytes() == values[order].tobytes()
        for k in {1, max(1, length // 40), length // 2}:
            for ascends, order in [(True, rising), (False, falling)]:
                top = nd.topk(ours.as_nd_ndarray(), k=k, is_ascend=ascends, dtype="int64")
                assert_equal(top.asnumpy(), order[:k])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("length", LENGTHS[2:])
def test_order_statistics(rng, length):
    for values in spreads(rng, length, "float64"):
        for a in (values, values[1:], numpy.nan_to_num(values, posinf=9, neginf=-9) / 4):
            assert_equal(np.median(np.array(a)), numpy.median(a))
            for q in ([0, 0.1, 50, 99.99, 100], numpy.linspace(0, 100, 77).tolist(), 37.5):
                assert_equal(np.percentile(np.array(a), q), numpy.percentile(a, q))
    rows = rng.normal(size=(3, length))
    assert_equal(
        np.quantile(np.array(rows).T, [0.2, 0.9], 0), numpy.quantile(rows.T, [0.2, 0.9], 0)
    )


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_medians_running_extremes_and_repeats_in_each_dtype(rng, dtype):
    a, counts = sample(rng, (70, 1000), dtype), rng.integers(0, 20, 1000)
    ours = np.array(a)
    for axis in (0, 1):
        assert_equal(np.median(ours, axis), numpy.median(a, axis))
        for name in ("maximum", "minimum"):
            assert_equal(
                getattr(np, name).accumulate(ours, axis), getattr(numpy, name).accumulate(a, axis)
            )
    assert_equal(np.repeat(ours[3], np.array(counts)), numpy.repeat(a[3], counts))
    assert_equal(np.repeat(ours, np.array(counts), 1), numpy.repeat(a, counts, 1))


def test_a_running_extreme_keeps_a_nan(rng):
    a = rng.normal(size=5000)
    a[3000] = numpy.nan
    assert_equal(np.minimum.accumulate(np.array(a)), numpy.minimum.accumulate(a))


def test_counts_of_repeats_cannot_wrap_around():
    with pytest.raises((ValueError, MemoryError)):
        np.repeat(np.ones(5), np.array([2**62] * 4 + [3])).tolist()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint64"])
def test_a_search_through_a_table(rng, dtype):
    for length in (1, 2, 50, 3000):
        for edges in map(numpy.sort, spreads(rng, length, dtype)):
            values = numpy.concatenate([*spreads(rng, 3000, dtype), edges])
            for side in ("left", "right"):
                ours = np.searchsorted(np.array(edges), np.array(values), side)
                assert_equal(ours, numpy.searchsorted(edges, values, side))


@pytest.mark.parametrize("dtype", [it for it in NUMPY_DTYPES if it != "bool"])
def test_histograms(rng, dtype):
    a, weights = rng.uniform(0, 100, 100_003).astype(dtype), rng.random(100_003)
    ours, our_weights = np.array(a), np.array(weights)
    for options in [
        {},
        {"bins": 37},
        {"bins": 20, "range": (0.1, 70.3)},
        {"bins": 7, "range": (3, 3)},
        {"bins": [1, 2, 2, 50, 99]},
        {"bins": [-numpy.inf, 0.5, 30.25, numpy.inf]},
    ]:
        assert_equal(np.histogram(ours, **options), numpy.histogram(a, **options))
        weighted = np.histogram(ours, weights=our_weights, **options)[0]
        assert_near(weighted, numpy.histogram(a, weights=weights, **options)[0], 1e-9)
    assert_near(np.histogram(ours, density=True)[0], numpy.histogram(a, density=True)[0])


def test_a_histogram_leaves_out_nan_or_refuses_it(rng):
    a = rng.normal(size=20_000)
    a[::7] = numpy.nan
    assert_equal(np.histogram(np.array(a), 9, (-1, 1)), numpy.histogram(a, 9, (-1, 1)))
    with pytest.raises(ValueError, match="not finite"):
        np.histogram(np.array(a))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_histograms_of_points(rng, dtype):
    points, weights = rng.normal(0, 9, (20_000, 3)).astype(dtype), rng.random(20_000)
    ours = np.array(points)
    for options in [{}, {"bins": [4, 9]}, {"bins": [-5, 0, 1, 7]}, {"range": [[-3, 3], [0, 20]]}]:
        theirs = numpy.histogram2d(points[:, 0], points[:, 1], **options)
        assert_equal(np.histogram2d(ours[:, 0], ours[:, 1], **options), theirs)
    assert_equal(np.histogramdd(ours, (2, 3, 4)), numpy.histogramdd(points, (2, 3, 4)))
    density = np.histogramdd(ours, 3, density=True, weights=np.array(weights))[0]
    assert_near(density, numpy.histogramdd(points, 3, density=True, weights=weights)[0])


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_bincount_and_unique_rows(rng, dtype):
    a, weights = rng.integers(0, 9, 200_001).astype(dtype), rng.random(200_001)
    assert_equal(np.bincount(np.array(a), minlength=12), numpy.bincount(a, minlength=12))
    assert_near(np.bincount(np.array(a), np.array(weights)), numpy.bincount(a, weights))
    rows, wanted = a.reshape(-1, 3), {"return_index": True, "return_counts": True, "axis": 0}
    assert_equal(np.unique(np.array(rows), **wanted), numpy.unique(rows, **wanted))


@pytest.mark.parametrize("place", [None, 0, 2047, 2048, 99_999])
def test_scans_of_a_mask(place):
    a = numpy.zeros(100_000, bool)
    a[slice(0) if place is None else place] = True
    for mask in (a, ~a, a.reshape(100, -1)):
        for name in ("any", "all", "count_nonzero", "sum", "mean", "argmax"):
            assert getattr(np, name)(np.array(mask)) == getattr(numpy, name)(mask)
        assert_equal(np.array(mask).any(keepdims=True), mask.any(keepdims=True))


def test_the_first_extreme_of_a_long_line(rng):
    a = rng.integers(0, 5, 400_000).astype(float)
    a[:150_000] = 2
    assert (np.array(a).argmax(), np.array(a).argmin()) == (a.argmax(), a.argmin())
    a[[200_001, 390_000]] = numpy.nan
    assert np.array(a).argmax() == np.array(a).argmin() == 200_001


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("bits", [4, 31, 49, 50, 51, 53, 63])
def test_long_integers_divide_exactly(rng, bits):
    a, b = rng.integers(-(2**bits), 2**bits - 1, (2, 50_000))
    b[::2] >>= rng.integers(0, bits, 25_000)
    a[::3] -= a[::3] % numpy.where(b[::3] == 0, 1, b[::3]) + rng.integers(0, 2, len(a[::3]))
    for divisor in (b, 7, -3, 0):
        ours = np.array(divisor) if divisor is b else divisor
        assert_equal(np.array(a) // ours, a // divisor)
        assert_equal(np.array(a) % ours, a % divisor)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "lengths", [(3000, 1), (3001, 30), (2100, 2100), (700, 2500), (2500, 2400)]
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_convolutions(rng, lengths, dtype):
    a, v = (rng.random(length).astype(dtype) for length in lengths)
    spoilt = numpy.concatenate([v[:-1], [numpy.inf]]).astype(dtype)
    for name in ("convolve", "correlate"):
        for mode in ("full", "same", "valid"):
            for taps in (v, spoilt):
                ours = getattr(np, name)(np.array(a), np.array(taps), mode)
                assert_near(ours, getattr(numpy, name)(a, taps, mode), 100 * numpy.finfo(dtype).eps)


@pytest.mark.parametrize("shape", [(64, 5), (131, 77), (70, 5000), (2, 300, 40), (1100, 9)])
def test_a_matrix_times_its_transpose(rng, shape):
    a = rng.normal(size=shape)
    for ours in (np.array(a), np.array(a.swapaxes(-1, -2).copy()).swapaxes(-1, -2)):
        product = ours @ ours.swapaxes(-1, -2)
        assert_near(product, a @ a.swapaxes(-1, -2), 1e-10)
        assert np.array_equal(product, product.swapaxes(-1, -2))
        assert_near((ours @ ours.swapaxes(-1, -2)) * 2 + 1, a @ a.swapaxes(-1, -2) * 2 + 1, 1e-10)


@pytest.mark.parametrize("shape", [(40_000,), (300, 1, 200), (9000, 3), (30, 40, 50)])
def test_rolls_within_kernels(rng, shape):
    a = rng.integers(0, 99, shape)
    axes = tuple(range(len(shape)))

    def program(np, a):
        turned = sum(np.roll(a * k, k, axis) for k in range(-9, 9) for axis in axes)
        a[...] = np.roll(np.roll(a[::-1], 5, 0), (1,) * len(axes), axes) + a
        return turned, a, (np.roll(a, 1) * a).sum(-1), np.roll(a, 2, 0) + np.arange(shape[-1])

    assert_equal(program(np, np.array(a)), program(numpy, a.copy()))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "uint64"])
@pytest.mark.parametrize("length", [700, 300_000])
def test_a_partition_near_either_end(rng, length, dtype):
    for values in spreads(rng, length, dtype):
        ordered = numpy.sort(values)
        for kth in (0, 9, length // 40, -1, -12):
            places = numpy.asarray(np.argpartition(np.array(values), kth))
            assert_equal(numpy.sort(places), numpy.arange(length))
            for result in (values[places], numpy.asarray(np.partition(np.array(values), kth))):
                assert_equal(result[[kth]], ordered[[kth]])
                assert_equal(numpy.sort(result[:kth]), ordered[:kth])
    rows = rng.normal(size=(400, 30))
    assert_equal(np.partition(np.array(rows), 3, 0)[3], numpy.sort(rows, 0)[3])


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_gathers_within_kernels(rng, dtype):
    table, (rows, columns) = sample(rng, (50, 70), dtype), rng.integers(-20, 20, (2, 300, 301))

    def program(np, table, rows, columns):
        flipped, order = table[::-2, 5:].T, np.argsort(rows.ravel()[:3500], kind="stable")
        picked = flipped[rows, columns[0]], table[3][columns], table[4, rows]
        clipped = np.take(table, rows * 999, mode="clip") == table[0, 0]
        flat = table.reshape(-1)
        flat[...] = flat[order]
        return *picked, clipped, table

    ours = program(np, *map(np.array, (table, rows, columns)))
    assert_equal(ours, program(numpy, table, rows, columns))
    with pytest.raises(IndexError, match="out of range"):
        np.array(table)[0][np.array(rows) * 9]


def test_joined_arrays_running_totals_and_pipelines_within_kernels(rng):
    a, b = rng.integers(0, 99, (2, 700, 900))

    def program(np, a, b):
        p = np.pad(a + b, 1, constant_values=7)
        yield p[2:, 1:-1] + p[:-2, 1:-1] * p[1:-1, 2:] - p[1:-1, :-2]
        yield np.concatenate([-a[:, 300:], b[:, :300]], 1) * a + np.vstack([a[-1:], b[:-1]])
        yield np.stack([a, b]) * 3 - b
        yield (np.cumsum(a * b, 1) - np.arange(900)).max(1) + np.cumprod(a % 2 + 1, -1)[:, 50]
        for _ in range(6):
            a = (a[2:, 1:] * a[:-2, :-1] + a[1:-1, 1:] * 3 - a[1:-1, :-1] // 5) % 1001
        yield a

    assert_equal(list(program(np, np.array(a), np.array(b))), list(program(numpy, a, b)))


@pytest.mark.parametrize("scale", [1, 1e170, 1e-170])
@pytest.mark.parametrize("rank", [12, 7])
def test_tall_least_squares(rng, scale, rank):
    a = rng.normal(size=(6000, rank)) @ rng.normal(size=(rank, 12)) * scale
    for b in (rng.normal(size=6000), rng.normal(size=(6000, 2))):
        ours = np.linalg.lstsq(np.array(a), np.array(b), None)
        x, residuals, found, values = numpy.linalg.lstsq(a, b, None)
        assert (ours[2], type(ours[2])) == (found, type(found))
        assert_near(ours[0] * scale, x * scale, 1e-9)
        assert_near(ours[1], residuals, 1e-9)
        assert_near(ours[3] / scale, values / scale, 1e-9)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "call",
    [
        "np.maximum.accumulate(x.reshape(90, 100).T).flags.f_contiguous",
        "np.partition(x.reshape(90, 100).T, 0).flags.f_contiguous",
        "np.median(x.reshape(3, 30, 100).T, 2).flags.f_contiguous",
        "np.signbit(np.median(-np.zeros(9001)))",
        "np.quantile(x, numpy.float16(0.3)), np.percentile(x**9, numpy.float32(30))",
        "np.histogram(x.astype(int) + 2**60, 2, (2**60 + 100, 2**60 + 8000))[0]",
        "np.histogram(x, [0, 10, np.nan])[0]",
        "np.histogram2d(x, x, numpy.array([0, 5, 99], 'longdouble'))[0]",
        "np.digitize(x, [np.nan, 0, 1])",
        "[np.digitize(x, it) for it in ([np.nan, 0], [0, np.nan], [1, 1, 0], [0, 1, np.nan])]",
        "np.linalg.lstsq(np.full((4096, 1), 2.0**1020), np.ones(4096), None)[0] > 0",
        "np.isfinite(np.linalg.lstsq(np.ones((4096, 1)), np.full(4096, 1e307), None)[0])",
        "np.bincount(np.full(9000, 2**50)).shape",
    ],
)
def test_corners_of_the_calls_that_are_ours_when_large(call):
    def outcome(module):
        try:
            result = eval(call, {"np": module, "numpy": numpy, "x": module.arange(9000.0)})
            return numpy.asarray(result).tolist()
        except (ValueError, MemoryError) as error:
            return isinstance(error, MemoryError), "raised"

    assert outcome(np) == outcome(numpy)


def test_a_search_in_a_vector_out_of_order_treats_equal_values_alike():
    unsorted = np.array(numpy.arange(56) % 3)
    for value in range(3):
        places = numpy.asarray(np.searchsorted(unsorted, np.full(20_007, value), side="right"))
        assert len(set(places.tolist())) == 1


def test_a_cross_product_of_bools_is_refused_as_in_numpy():
    mask = np.array([True, False, True])
    with pytest.raises(TypeError, match="cross: bools"):
        np.cross(mask, mask)
    assert np.cross(mask, [0, 1, 0]).tolist() == [-1, 0, 1]
