"""What everyday programs do with NumPy. Each function takes the module, and returns its answers."""

import collections
import collections.abc
import copy
import csv
import datetime
import functools
import heapq
import io
import itertools
import json
import math
import multiprocessing
import numbers
import sqlite3
import statistics

import numpy
import pandas
from PIL import Image
from scipy import integrate, optimize, sparse, stats
from sklearn.model_selection import KFold, train_test_split

_ERRORS = (FloatingPointError, IndexError, OverflowError, TypeError, ValueError)


def _tried(function, *args):
    """The result, or the name of the built-in class of the error."""
    try:
        return function(*args)
    except _ERRORS as error:
        return next(it.__name__ for it in _ERRORS if isinstance(error, it))


def newtons_method_keeps_the_old_value(np):
    x, old, steps = np.array([2.0]).sum(), 0, 0
    while abs(x - old) > 1e-12:
        old = x
        x -= (x * x - 2) / (2 * x)
        steps += 1
    return x, steps


def running_totals_are_separate_values(np):
    total, clock, position, seen = 0, 0.0, np.random.randint(1), []
    for value in np.arange(4.0):
        total += value
        clock += 0.5 / np.array([1.0, 4.0]).max()
        position += 1
        seen.append((total, clock, position))
    return seen, np.array([*itertools.accumulate(np.arange(3.0))])


def two_names_for_one_scalar_part_ways(np):
    low = high = np.arange(4.0).mean()
    first = last = np.array([3, 1, 2]).argmax()
    low -= 1
    high += 1
    last += 3
    return low, high, np.arange(5)[first:last]


def augmented_scalars_change_dtype_and_shape(np):
    whole, grown = np.arange(3).sum(), np.arange(3.0).sum()
    narrow, byte, votes = np.ones(3, "float32").sum(), np.uint8([200])[0], np.ones(2).all()
    whole += 0.5
    grown *= np.arange(3.0)
    narrow += np.ones(1)[0] * 1e-10
    byte += np.arange(300)[200]
    votes += np.ones(2).all()
    return whole, grown, narrow, byte, votes, sum(it > 0 for it in np.arange(3))


def scalars_are_keys(np):
    labels = np.array([0, 1, 1])
    counts = dict(zip(*np.unique(labels, return_counts=True), strict=True))
    doubled = functools.cache(lambda it: it * 2)(labels[2])
    rows = {tuple(row) for row in np.arange(6).reshape(2, 3)}
    return counts, collections.Counter(labels), {0: "a", 1: "b"}[labels.argmax()], doubled, rows


def scalars_are_numbers(np):
    three, mean = np.arange(4)[3], np.arange(4.0).mean()
    kinds = np.integer, np.floating, float, numbers.Real, np.ndarray, collections.abc.Iterable
    return (
        [isinstance(value, kind) for value in (three, mean) for kind in kinds],
        ([0] * three, "ab" * three, "abcd"[three], [*range(three)], bytes(three)),
        (round(mean), round(mean, 1), math.floor(mean), math.factorial(three), divmod(three, 2)),
        (hasattr(mean, "__len__"), (three == 3) is True, _tried(int, mean * np.nan)),
        (np.float64("1.5"), np.float32([1, 2]), np.uint8(np.array([1.5, 200.2])), np.pi),
    )


def the_standard_library_takes_scalars(np):
    values, heap, file = np.array([3.0, 1, 2]), [], io.StringIO()
    for value in values:
        heapq.heappush(heap, (value, 0))
    csv.writer(file).writerow(values)
    database = sqlite3.connect(":memory:")
    stored = database.execute("select ?", (values.mean(),)).fetchone()
    database.close()
    texts = file.getvalue(), json.dumps(values.mean()), str(datetime.timedelta(seconds=values[0]))
    return heap, sorted(values), statistics.mean(values), stored, texts


def elements_are_copies_and_rows_are_views(np):
    x, swapped, m = np.arange(3.0), np.arange(4.0).reshape(2, 2), np.arange(4.0).reshape(2, 2)
    x[0], x[2] = x[2], x[0]
    swapped[0], swapped[1] = swapped[1], swapped[0]
    m[[0, 1]] = m[[1, 0]]
    m[m[:, 0].argmax()][0] = 9
    for item in (*m, *x):
        item += 1
    return x, swapped, m


def writes_go_through_views(np):
    m = np.zeros((2, 3))
    copies = copy.copy(m), copy.deepcopy(m)
    m.ravel()[0], m.reshape(-1)[1], m.real[1, 0], m.T[2, 0] = 1, 2, 3, 4
    np.flip(m)[0, 0] += 5
    np.einsum("ii->i", m[:, 1:])[:] += 10
    np.fill_diagonal(m[::-1], 7)
    return m, copies


def operands_may_overlap_their_target(np):
    x, m = np.arange(1.0, 6), np.arange(4.0).reshape(2, 2)
    x[1:] += x[:-1]
    x /= x[1]
    m += m.T
    m -= m[0]
    return x, m


def layout_is_visible(np):
    m, columns = np.arange(6.0), np.zeros((2, 3), order="F")
    m.shape = (2, 3)
    orders = m.flatten("F"), m.reshape(3, 2, order="F"), m.tobytes("F")
    memory = m[1].base is m, m.ctypes.data == m.__array_interface__["data"][0], m.view("int64")
    swapped = np.zeros(2, ">f4").tobytes(), np.ones(1).astype(">f4").tobytes()
    return orders, memory, swapped, columns.flags.fnc, columns.strides, np.ndarray((2, 3)).shape


def read_only_arrays_refuse_writes(np):
    x, m = np.arange(3.0), np.array([[4.0, 1], [1, 9]])
    x.flags.writeable = False
    targets = x, x[1:], np.diag(m), m.diagonal(), np.broadcast_to(m[0], (2, 2))
    return [(_tried(it.__setitem__, 0, 1), _tried(it.__ipow__, 0.5)) for it in targets], x, m


def buffers_are_shared(np):
    raw, shared = bytearray(4), multiprocessing.RawArray("d", 3)
    x = np.frombuffer(raw, np.uint8)
    x[0], raw[1] = 7, 8
    np.frombuffer(shared)[:] += 7
    numpy.save("mapped.npy", numpy.zeros(3))
    np.load("mapped.npy", mmap_mode="r+")[0] = 1
    return x, bytes(raw), [*shared], np.load("mapped.npy")


def writes_land_in_numpys_arrays(np):
    a = numpy.zeros((2, 2))
    np.add.at(a, ([0, 0], [1, 1]), 1)
    np.putmask(a, a == 0, 5.0)
    np.asarray(a)[0, 0] += 1
    np.ravel(a)[3] = 8
    for part in np.array_split(a, 2):
        part += 1
    a[np.argmax(a[:, 1])][0] = -1
    numpy.savez("saved.npz", a=a)
    with np.load("saved.npz") as saved:
        loaded = saved["a"]
    np.fill_diagonal(loaded, 0)
    return a, loaded, isinstance(a, np.ndarray), numpy.array([np.ones(2).sum()])


def nditer_reads_and_writes(np):
    m = np.eye(2)
    with np.nditer(m, op_flags=["readwrite"]) as elements:
        for element in elements:
            element[...] = 2 * element + 1
    return m, [float(it) for it in np.nditer(m.T)]


def strings_and_objects_mix_with_numbers(np):
    x = np.arange(3)
    picked = np.array(["a", "b"])[np.array([1, 0])], np.where(x > 1, "high", "low")
    parsed = np.array(["1.5", "2"], dtype=float), np.array(["1", "2"]).astype(int)
    return picked, parsed, x == "a", x[x != None], x[x == None]  # noqa: E711


def complex_numbers_mix_with_real_ones(np):
    x, real = np.arange(4.0), np.zeros(2)
    real[:] = numpy.array([1 + 2j, 3])
    spectra = np.abs(np.exp(1j * x)), abs(np.fft.rfft(x)), np.real(numpy.fft.ifft(numpy.fft.fft(x)))
    roots = np.sort(np.linalg.eigvals(np.array([[2.0, 1], [0, 3]]))), np.sort(np.roots([1, -3, 2]))
    return real, spectra, roots, np.poly1d(np.polyfit([0, 1, 2], [1, 3, 5], 1))(3.0)


def subclasses_keep_their_rules(np):
    masked = numpy.ma.masked_equal([1.0, -999, 3], -999)
    product = np.array([[1.0, 2], [3, 4]]) * numpy.matrix([[0.0, 1], [1, 0]])
    total = np.sum(sparse.eye(3).tocsr())
    return np.mean(masked), np.sum(masked), (np.ones(3) * masked).sum(), product, total


def bad_indices_raise_at_the_call(np):
    x = np.arange(3.0)
    keys = np.array([0, 5]), np.arange(3).sum(), np.array([True, False])
    reads = [_tried(x.__getitem__, it) for it in keys], _tried(np.take, x, [7])
    return reads, [_tried(x.__setitem__, it, 9) for it in keys], x


def bad_values_raise_at_the_call(np):
    x, small = np.arange(3), np.zeros(2, np.uint8)
    stores = [_tried(it.__setitem__, 0, value) for it in (x, small) for value in (np.nan, 300)]
    powers = _tried(pow, x, np.array([-1, 1, 1])), _tried(pow, 10, np.arange(-2, 2))
    counts = _tried(np.bincount, np.array([-1, 1])), _tried(np.repeat, x, np.array([-1, 1, 1]))
    chances = _tried(np.random.normal, 0, -1, 2), _tried(np.random.choice, 2, 1, True, [0.2, 0.2])
    return stores, powers, counts, chances, _tried(x.__mul__, 2**70), x, small


def errstate_raises_at_any_size(np):
    with np.errstate(all="raise"):
        quotients = [_tried(np.divide, np.ones(size), np.zeros(size)) for size in (2, 200_000)]
        others = _tried(np.sqrt, -np.ones(1)), _tried(np.full(2, 1e200).prod), np.ones(2) / 2
    before = np.seterr(over="raise")
    overflows = _tried(np.exp, np.full(2, 1e3)), np.geterr()["over"]
    np.seterr(**before)
    return quotients, others, overflows, np.ones(1) / np.zeros(1)


def integers_stay_exact(np):
    stamps, stock = np.array([5, 1_700_000_000_000_000_001]), np.array([10, 10], "uint64")
    np.add.at(stamps, [0], 1)
    np.subtract.at(stock, [0], 3)
    ids, whole = [2**60 + 1, 2**60 + 2], np.arange(-3, 3)
    exact = np.isin(np.array(ids, "uint64"), ids[:1]), np.dot(np.array([2**60]), np.array([3])) + 1
    return stamps, stock, exact, whole // 2, whole % 2, np.round(np.array([15, 25]), -1)


def accumulators_follow_out_and_dtype(np):
    small, pixels = np.full((1, 2), 100, "int8"), np.array([200, 200], np.uint8)
    return (
        np.sum(np.full(1000, 100, "float16"), out=np.zeros((), "float32")),
        np.cumsum(np.ones(3, bool), out=np.zeros(3, "uint32")),
        np.matmul(small, small.T, dtype="int32"),
        np.convolve(np.ones(6000, "float16"), np.ones(3000, "float16"), "valid")[:2],
        (pixels + 100, pixels.sum(), pixels.mean(), np.eye(2, dtype=bool) @ np.ones((2, 2), bool)),
        (np.ones(2, "float32") * np.sqrt(2.0), np.ones(2, "float32") * np.pi),
    )


def ranges_have_the_same_digits(np):
    ends = np.arange(50)
    exact = np.linspace(0.1, 2.3, 23), np.arange(0.1, 2.3, 0.1), np.arange(1, 1.3, 0.1)
    rounded = np.linspace(ends.min(), ends.max(), 50), np.logspace(0, 3, 4)
    exponents = np.floor(np.log10(10.0 ** np.arange(-20, 22)))
    bins = np.histogram(np.arange(0, 1.01, 0.1), bins=10)[0], np.digitize([0.3], exact[1])
    stacked = np.linspace([0, 1], np.array([1, 3]), 3), np.logspace(0, 1, 2, base=[2, 3])
    return (
        [it.tobytes() for it in exact],
        [it.astype(int) for it in (*rounded, exponents)],
        bins,
        stacked,
    )


def nans_infinities_and_nothing(np):
    x, empty = np.array([1, np.nan, 0, np.nan]), np.zeros((0, 3))
    nans = x.max(), x.argmax(), np.sort(x), np.unique(x), np.median(x), np.nanvar(x, ddof=2)
    return nans, empty.sum(0), empty.mean(), np.interp(0.5, [0, 1], [-np.inf, 1])


def least_squares_are_accurate(np):
    years = np.linspace(2000, 2020, 50, dtype="float32")
    line = np.linalg.lstsq(np.stack([years * 0 + 1, years], 1), (years - 2000) / 2)[0]
    t = np.linspace(0, 1, 200)
    powers, wave = np.vander(t, 15), np.sin(3 * t)
    residual = abs(powers @ np.linalg.lstsq(powers, wave)[0] - wave).max()
    return line.round(2), residual < 1e-12, np.linalg.qr(np.array([[2.0, 1], [1, 3]]))


def callbacks_get_scalars_and_arrays(np):
    x = np.arange(3.0)
    return (
        np.vectorize(lambda it: max(it, 0.5))(x),
        np.apply_along_axis(lambda it: it.max() - it.min(), 0, np.arange(6.0).reshape(2, 3)),
        np.fromfunction(lambda i, j: i + j, (2, 2)),
        np.piecewise(x, [x < 1], [7, lambda it: it * 2]),
    )


def arguments_come_in_many_forms(np):
    x, cube = np.arange(4), np.arange(24).reshape(2, 3, 4)
    made = np.array([x[1], 2.5]), np.array([[1, 2], x[:2]]), np.array(range(3)), np.zeros(x[2:])
    keywords = np.max(x, initial=9), np.sum(x, where=x > 1), np.percentile(x, 25, method="nearest")
    indexed = cube[[0, 1], :, [1, 2]], cube[np.ix_([0], [1, 2], [3])], cube[0, :, [1, 2]]
    return made, keywords, indexed, np.sum([x, x], axis=0), repr(x), str([x[1]]), f"{x[1]:03d}"


def a_seed_gives_numpys_numbers(np):
    np.random.seed(0)
    state, rng, deck = np.random.get_state(), np.random.default_rng(42), np.arange(9)
    legacy = (
        np.random.rand(2),
        np.random.randn(),
        np.random.randint(5),
        np.random.choice(["a", "b"]),
    )
    np.random.set_state(state)
    np.random.shuffle(deck)
    new = rng.normal(size=2), rng.choice(10**11, 5, replace=False), rng.permuted(deck)
    children = [it.random(2) for it in np.random.default_rng(np.random.SeedSequence(1)).spawn(2)]
    old = np.random.RandomState(0).multinomial(5, np.array([0.1, 0.2, 0.7]))
    return legacy, deck, new, children, old


def other_libraries_take_the_generators(np):
    np.random.seed(1)
    draws = stats.norm.rvs(size=2), stats.norm.rvs(size=2, random_state=np.random.default_rng(1))
    return draws, train_test_split(np.arange(8), random_state=np.random.RandomState(0))


def pandas_holds_the_arrays(np):
    table = pandas.DataFrame({"a": np.arange(3.0), "b": np.arange(3)})
    table["c"] = np.where(table.a > 1, 1, 0)
    table["d"] = table.a - np.mean(table.a)
    filled = pandas.Series([1.0, None]).fillna(np.ones(2).sum())
    return table, pandas.DataFrame(np.eye(2)), filled, table.groupby("c").a.agg(np.mean)


def pandas_keeps_its_labels(np):
    first, second = pandas.Series([1.0, 4], [1, 0]), pandas.Series([10.0, 20], [0, 1])
    return np.sqrt(first) + second, np.ones(2) * first, np.std(first), np.cumsum(first)


def pandas_takes_masks_and_indices(np):
    table = pandas.DataFrame({0: [1.0, 2, 3], 1: [4.0, 5, 6]})
    mask, positions = np.array([True, False, True]), np.array([1])
    masked = table[mask], table.loc[mask], table[0][mask], table[table[0] > np.mean(table[0])]
    return masked, table.iloc[positions], table.iloc[np.argmax(table[1].values)]


def scipy_calls_back(np):
    x = np.linspace(0, 1, 9)
    swing = integrate.solve_ivp(lambda t, y: np.array([y[1], -np.sin(y[0])]), (0, 1), x[1:3]).y
    least = optimize.minimize(lambda it: np.sum((it - 1) ** 2), np.zeros(2)).x.round(4)
    rate = optimize.curve_fit(lambda t, a: np.exp(a * t), x, np.exp(2 * x))[0].round(6)
    root = optimize.brentq(lambda it: np.cos(it) - it, 0, 1)
    return swing[:, -1], least, rate, root, [x[part] for _, part in KFold(2).split(x)]


def pillow_takes_and_gives_arrays(np):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    return [np.array(Image.fromarray(it)) for it in (pixels, pixels[::-1, :, 0])]
