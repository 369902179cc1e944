"""Products, windows, ordering and indexing."""

import ndweave as mx
import numpy as np
from elementwise import random_view
from harness import DTYPES, GPU, agree, check, draw, pick, raises, whole, with_gradients
from ndweave import nd

REAL = ["float32", "float64"]


@check(range(40), share=0.2)
def products_in_any_layout(rng, _):
    rows, depth, columns = (pick(rng, [1, 2, 7, 33, 130]) for _ in range(3))
    stack = pick(rng, [(), (), (3,), (2, 3), (6, 7, 6)][: 5 if rows * depth * columns < 999 else 4])
    dtype = pick(rng, [*REAL, *REAL, "int32", "float16"])
    stacks = [tuple(pick(rng, [it, it, 1]) for it in stack) for _ in "ab"]
    shapes = [(*stacks[0], rows, depth), (*stacks[1], depth, columns)]
    (first, *a), (second, *b) = (random_view(rng, shape) for shape in shapes)

    def product(x, y):
        return x[a[0]].transpose(a[1]) @ y[b[0]].transpose(b[1]) + 0

    agree(product, whole(rng, first, dtype, 3), whole(rng, second, dtype, 3), note=(shapes, a, b))


@check()
def a_product_keeps_all_the_digits_of_float32(rng):
    x = draw(rng, (256, 256))
    agree(lambda x: nd.dot(x, nd.eye(256, ctx=x.context)), x)


@check(share=0.5)
def a_product_takes_an_epilogue(rng):
    inputs = [whole(rng, shape) for shape in [(400, 9), (9, 400), (400,)]]
    agree(lambda a, b, bias: nd.relu(nd.dot(a, b) + bias) + 0, *inputs)


@check(share=0.5)
def a_stack_longer_than_a_grid(rng):
    agree(lambda a, b: nd.batch_dot(a, b) + 0, *(whole(rng, (70_000, 2, 2)) for _ in "ab"))


def random_windows(rng):
    rank = pick(rng, [1, 2, 2, 2, 3])
    kernel, stride, dilate = (
        [pick(rng, it) for _ in range(rank)] for it in ([1, 2, 3, 3, 9], [1, 1, 2, 3], [1, 1, 2])
    )
    kernel = [min(taps, 3) for taps in kernel] if rank == 3 else kernel
    pad = [int(rng.integers(taps)) for taps in kernel]
    sides = [taps * gap + int(rng.integers(7)) for taps, gap in zip(kernel, dilate, strict=True)]
    return sides, {"kernel": kernel, "stride": stride, "pad": pad, "dilate": dilate}


def convolves_alike(rng, batch, groups, channels, features, sides, options, dtype, turned=False):
    layer = nd.Deconvolution if turned else nd.Convolution
    pair = (groups * channels, features) if turned else (groups * features, channels)
    shapes = [(batch, groups * channels, *sides), (*pair, *options["kernel"]), (groups * features,)]
    options = {**options, "num_group": groups, "num_filter": groups * features, "no_bias": False}
    inputs = [whole(rng, shape, dtype, 2) for shape in shapes]
    # A long sum of whole numbers can outgrow the digits of its dtype.
    closeness = {"ulps": 64, "of_largest": True, "note": (shapes, options)}
    agree(with_gradients(lambda *xs: layer(*xs, **options)), *inputs, **closeness)


@check(range(40), share=0.12)
def convolutions(rng, _):
    sides, options = random_windows(rng)
    groups, channels, features = pick(
        rng, [(1, 3, 4), (1, 1, 1), (2, 5, 4), (5, 6, 3), (6, 1, 1), (3, 2, 3)]
    )
    sizes = pick(rng, [1, 3]), groups, channels, features
    convolves_alike(rng, *sizes, sides, options, pick(rng, REAL), turned=rng.random() < 0.25)


@check([(3, 1, 6, 5), (2, 3, 6, 5), (9, 4, 1, 1)], share=0.3)
def convolutions_of_one_tap(rng, *sizes):
    convolves_alike(rng, *sizes, (20, 30), {"kernel": (1, 1)}, "float32")


@check({"images": (3, 300), "windows": (1, 490)}, share=0)
def convolutions_in_several_blocks(rng, batch, side):
    convolves_alike(rng, batch, 1, 8, 1, (side, side), {"kernel": (3, 3), "pad": (1, 1)}, "float64")


@check(range(24), share=0.15)
def pooling(rng, _):
    sides, options = random_windows(rng)
    del options["dilate"]
    options |= {"pool_type": pick(rng, ["max", "max", "avg", "sum"])}
    options |= {"pooling_convention": pick(rng, ["valid", "full"])}
    x = whole(rng, (2, 3, *sides), pick(rng, REAL), 2)
    if options["pool_type"] == "max":
        x[0, 0, 0] = np.nan
    agree(
        with_gradients(lambda x: nd.Pooling(x, **options)), x, ulps=8, of_largest=True, note=options
    )


@check(range(10), share=0.2)
def resampling(rng, _):
    old, (height, width) = rng.integers(1, 20, (2, 2)).tolist()

    def resized(x):
        corners = nd.contrib.BilinearResize2D(x, height=height, width=width)
        centres = nd.contrib.BilinearResize2D(x, height=height, width=width, align_corners=False)
        return corners, centres, nd.contrib.AdaptiveAvgPooling2D(x, output_size=(height, width))

    agree(
        with_gradients(resized), draw(rng, (2, 3, *old), pick(rng, REAL)), ulps=32, of_largest=True
    )


LINES = [(1, 1), (700, 3), (37, 100), (3, 1024), (2, 1025), (3, 7000), (1, 70_001), (2100, 40)]


def lines(rng, shape):
    """An array with ties and awkward values, and the axis of it that has the second extent."""
    dtype, axis = pick(rng, ["float32"] * 6 + DTYPES[:-1]), int(rng.integers(2))
    x = whole(rng, shape if axis else shape[::-1], dtype, 100)
    return x, axis


@check(LINES * 2, share=0.2)
def sorting(rng, *shape):
    x, axis = lines(rng, shape)
    if np.dtype(x.dtype).kind == "f":
        for value in (np.nan, -0.0, np.inf, -np.inf):
            x[rng.integers(x.shape[0]), rng.integers(x.shape[1])] = value
    k, rises = min(shape[1], pick(rng, [1, 5, 1500])), bool(rng.integers(2))

    def orders(x):
        best = nd.topk(x, axis, k, "both", rises)
        return nd.sort(x, axis, rises), nd.argsort(x, axis, not rises), *best

    agree(orders, x)


@check(LINES * 2, share=0.2)
def running_sums_and_extremes(rng, *shape):
    x, axis = lines(rng, shape)
    agree(lambda x: [nd.cumsum(x, axis) + 0, x.argmax(axis), x.argmin(axis)], x)


@check([5, 3000, 70_000], share=0.4)
def masks(rng, size):
    def select(x, mask):
        chosen = x[mask]
        x[mask] = -chosen
        return chosen, x

    agree(select, draw(rng, size), draw(rng, size, "bool"))


@check(range(24), share=0.2)
def gathers_and_scatters(rng, _):
    shape, dtype = (
        pick(rng, [(9, 64), (50, 6), (4, 5, 8), (3000,)]),
        pick(rng, ["float32", *DTYPES]),
    )
    axis, count = int(rng.integers(len(shape))), pick(rng, [1, 40, 2500])
    indices = nd.array(rng.integers(-shape[axis], shape[axis], count), dtype="int64")
    key = (slice(None),) * axis

    def program(x, indices):
        taken = [nd.take(x, indices * 2, axis, mode) for mode in ("clip", "wrap")]
        before = x[(*key, indices)]
        x[(*key, indices)] = taken[1].flip(axis)
        return *taken, before, x

    agree(program, draw(rng, shape, dtype), indices, note=(shape, dtype, axis))


@check(REAL, share=0.5)
def sums_of_gradients_have_the_bits_of_the_cpu(rng, dtype):
    def gradient(table, rows, columns, weights):
        def picked(table):
            return table[rows] * weights, table[rows, columns] * weights[:, 0]

        return [
            with_gradients(lambda x, nth=nth: picked(x)[nth])(table.copy())[1] for nth in (0, 1)
        ]

    rows, columns = (nd.array(rng.integers(0, end, 3000)) for end in (7, 12))
    agree(gradient, draw(rng, (7, 12), dtype), rows, columns, draw(rng, (3000, 12), dtype))


@check([(1, 0.3), (5, 0.0), (8, 0.9), (70, 0.1)], share=0.4)
def sparse_products(rng, width, density):
    shape, dtype = (60, 90), pick(rng, [*REAL, "int64"])
    matrix = whole(rng, shape, dtype) * nd.array(rng.random(shape) < density, dtype=dtype) + 0

    def products(matrix, right, left):
        before, turned = mx._core.host_fallbacks(), {"transpose_a": True}
        results = [nd.dot(matrix, right), nd.dot(matrix, left, **turned), matrix[7:30]]
        results.append(nd.dot(matrix, left, **turned, forward_stype="default"))
        assert mx._core.host_fallbacks() == before
        return [result.tostype("default") + 0 for result in results]

    agree(products, matrix.tostype("csr"), *(whole(rng, (it, width), dtype) for it in shape[::-1]))


@check()
def bad_data_fails_as_on_the_cpu(rng):
    x, indices = nd.ones((4, 3), GPU), nd.array([[0, 1], [-7, 9]], GPU)
    with raises("index -7 .*axis 0.* 4", IndexError):
        (x[indices] + 1).asnumpy()
    target = x.copy()
    target[indices] = 5
    with raises("index -7", IndexError):
        target.wait_to_read()
    with raises("must .*, not -2", ValueError):
        nd.random.normal(x, x * nd.array([1, -2, -3], GPU)).asnumpy()
    target[:] = 2
    assert (target + x).sum().asscalar() == 36
