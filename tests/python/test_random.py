"""The distributions against their exact forms, with fixed seeds."""

import math
import os
from collections import Counter

import mpmath
import ndweave as mx
import numpy as np
import pytest
from ndweave import nd
from support import run

COUNT = 200_000


@pytest.fixture(autouse=True)
def seeded():
    mx.random.seed(1)


def assert_fits(observed, probabilities):
    """Pearson's test, at a level that a right generator fails once in a million seeds."""
    expected = np.asarray(probabilities, dtype=float) * np.sum(observed)
    statistic = np.sum((observed - expected) ** 2 / expected)
    assert mpmath.gammainc((len(expected) - 1) / 2, statistic / 2, regularized=True) > 1e-6


def assert_follows(values, cdf):
    """Bins at quantiles of half of the sample, the tails included, and tests the other half."""
    levels = [1e-3, *np.linspace(0.02, 0.98, 25), 1 - 1e-3]
    edges = np.unique(np.quantile(values[::2].astype(float), levels, method="lower"))
    observed = np.bincount(np.searchsorted(edges, values[1::2]), minlength=len(edges) + 1)
    assert_fits(observed, np.diff([0, *(float(cdf(edge)) for edge in edges), 1]))


def gamma_cdf(alpha, beta):
    return lambda x: mpmath.gammainc(alpha, 0, x / beta, regularized=True)


def poisson_cdf(mean):
    return lambda k: mpmath.gammainc(k + 1, mean, regularized=True)


def failures_cdf(k, p):
    return lambda n: mpmath.betainc(k, n + 1, 0, p, regularized=True)


CASES = [
    ("uniform", (-2, 5), lambda x: (x + 2) / 7),
    ("normal", (3, 2), lambda x: mpmath.ncdf(x, 3, 2)),
    ("exponential", (4,), lambda x: -math.expm1(-x / 4)),
    *[("gamma", (alpha, 2), gamma_cdf(alpha, 2)) for alpha in (0.3, 1, 7.5, 400)],
    *[("poisson", (mean,), poisson_cdf(mean)) for mean in (0.7, 9.9, 10, 37, 2000)],
    ("negative_binomial", (3, 0.25), failures_cdf(3, 0.25)),
    ("generalized_negative_binomial", (6, 0.5), failures_cdf(2, 0.25)),
    ("generalized_negative_binomial", (6, 0), poisson_cdf(6)),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("name", "parameters", "cdf"), CASES)
def test_a_distribution_has_its_form(name, parameters, cdf, dtype):
    values = getattr(nd.random, name)(*parameters, shape=COUNT, dtype=dtype).asnumpy()
    assert values.dtype == dtype
    assert_follows(values, cdf)
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 5 / math.sqrt(COUNT)


@pytest.mark.parametrize(("name", "parameters", "cdf"), CASES)
def test_arrays_of_parameters_give_draws_for_each_element(name, parameters, cdf):
    values = getattr(nd.random, name)(*(nd.array([1, p]) for p in parameters), shape=COUNT)
    assert values.shape == (2, COUNT)
    assert_follows(values[1].asnumpy(), cdf)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_uniform_never_reaches_its_upper_bound(dtype):
    values = nd.random.uniform(100, 101, shape=1_000_000, dtype=dtype)
    assert values.min().item() >= 100
    assert values.max().item() < 101


def test_randint_is_even_over_its_range():
    values = nd.random.randint(-3, 4, shape=COUNT).asnumpy()
    assert values.dtype == np.int32
    assert_fits(np.bincount(values + 3), [1 / 7] * 7)
    assert nd.random.randint(2**62, 2**62 + 1, dtype="int64").item() == 2**62


@pytest.mark.parametrize(("low", "count"), [(0, 3 * 2**61), (-(2**63), 3 * 2**62), (5, 3 * 2**40)])
def test_randint_is_even_over_a_wide_range(low, count):
    values = nd.random.randint(low, low + count, shape=COUNT, dtype="int64").tolist()
    offsets = [value - low for value in values]
    assert_fits(np.bincount([6 * it // count for it in offsets]), [1 / 6] * 6)
    assert_fits(np.bincount([it % 3 for it in offsets]), [1 / 3] * 3)


@pytest.mark.parametrize(
    ("dtype", "bound"),
    [("float16", 6e4), ("bfloat16", 2.0**127), ("float32", 3e38), ("float64", 1.7e308)],
)
def test_uniform_is_even_over_a_range_wider_than_the_greatest_float(dtype, bound):
    values = nd.random.uniform(-bound, bound, shape=COUNT, dtype=dtype).asnumpy().astype(float)
    assert np.isfinite(values).all()
    assert_fits(np.histogram(values / bound, 4, (-1, 1))[0], [1 / 4] * 4)


@pytest.mark.parametrize(("dtype", "gap"), [("float16", 2**-11), ("bfloat16", 2**-8)])
def test_each_16_bit_float_is_as_likely_as_the_gap_above_it(dtype, gap):
    values = nd.random.uniform(shape=COUNT, dtype=dtype).asnumpy().astype(float)
    edges = [0, gap, 0.5, 1 - gap, 1]
    assert_fits(np.histogram(values, edges)[0], np.diff(edges))
    ends = nd.random.uniform(-1 - 2 * gap, -1 + gap, shape=COUNT, dtype=dtype).asnumpy()
    assert_fits(np.unique(ends, return_counts=True)[1], [2 / 3, 1 / 3])


def test_a_normal_value_overflows_only_if_it_is_too_large():
    standard = nd.random.normal(shape=COUNT).asnumpy()
    mx.random.seed(1)
    huge = nd.random.normal(0, 2.0**127, shape=COUNT).asnumpy()
    assert (np.isfinite(huge) == (abs(standard) < 2)).all()


def test_multinomial_follows_each_row():
    weights = np.array([[1, 0, 2, 3, 4], [5, 1, 1, 3, 0]]) / 10
    draws, logs = nd.random.multinomial(nd.array(weights), COUNT, get_prob=True)
    for row, chosen, log in zip(weights, draws.asnumpy(), logs.asnumpy(), strict=True):
        counts = np.bincount(chosen, minlength=5)
        assert counts[row == 0].tolist() == [0]
        assert_fits(counts[row > 0], row[row > 0])
        np.testing.assert_allclose(log, np.log(row[chosen]), rtol=1e-5)


def test_shuffle_gives_every_order_equally_and_keeps_rows_whole():
    rows = nd.arange(6).reshape(3, 2)
    orders = Counter(str(nd.random.shuffle(rows).tolist()) for _ in range(6000))
    assert_fits(np.array(list(orders.values())), [1 / 6] * 6)


def test_shapes_and_spellings():
    out = nd.zeros((2, 3), dtype="float64")
    assert mx.random.uniform(1, 2, out=out) is out
    assert out.min().item() >= 1
    assert nd.random_normal(5, 0, out=out).tolist() == [[5] * 3] * 2
    assert nd.random.normal().shape == nd.random.randn().shape == (1,)
    assert nd.sample_uniform(nd.zeros(2), nd.ones(2), shape=(3, 4)).shape == (2, 3, 4)
    assert nd.random.normal(nd.array([1, 2]), 0).tolist() == [1, 2]
    assert nd.random.gamma_like(out).dtype is np.float64
    assert nd.random.multinomial(nd.ones(3)).shape == (1,)
    assert nd.random.poisson(shape=(0, 2), ctx=mx.cpu(1)).context == mx.cpu(1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: nd.random.normal(0, -1, shape=3),
        lambda: nd.random.normal(nd.zeros(2), nd.array([1, -1])),
        lambda: nd.random.exponential(-1),
        lambda: nd.random.gamma(np.nan),
        lambda: nd.random.poisson(np.inf),
        lambda: nd.random.negative_binomial(2, 0),
        lambda: nd.random.generalized_negative_binomial(1, -1),
        lambda: nd.random.multinomial(nd.zeros(3)),
    ],
)
def test_a_bad_parameter_raises_at_the_read(draw):
    result = draw()
    with pytest.raises(mx.MXNetError, match="must"):
        result.wait_to_read()


def test_sampling_from_nothing_is_refused():
    for draw in (lambda: nd.random.randint(3, 3), lambda: nd.random.multinomial(nd.ones((2, 0)))):
        with pytest.raises(mx.MXNetError):
            draw()


DIGEST = """
    import zlib
    draws = [nd.random.normal(shape=300_001) * 2, nd.random.gamma(2, shape=50_000)]
    draws += [nd.random.shuffle(nd.arange(99_999)), nd.random.uniform(shape=5)]
    print([zlib.crc32(draw.asnumpy().tobytes()) for draw in draws])
"""


def test_a_seed_gives_the_same_numbers_however_the_work_is_run():
    settings = [{"NDWEAVE_NUM_THREADS": n} for n in "125"] + [{"NDWEAVE_ENGINE": "serial"}]
    assert len({run("\n    mx.random.seed(3)" + DIGEST, **env).stdout for env in settings}) == 1


def test_runs_without_a_seed_differ():
    assert run(DIGEST).stdout != run(DIGEST).stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.parametrize(
    ("start", "distinct"), [("nd.random.uniform()", 3), ("mx.random.seed(1)", 1)]
)
def test_forked_children_draw_their_own_numbers_unless_there_was_a_seed(start, distinct):
    code = f"""
        {start}
        for _ in range(2):
            if os.fork() == 0:
                break
            os.wait()
        print(nd.random.uniform(shape=4).tolist())
    """
    lines = run(code).stdout.splitlines()
    assert (len(lines), len(set(lines))) == (3, distinct)
