"""The distributions of `np.random`, against SciPy's."""

import pickle

import ndweave as mx
import numpy
import pytest
from ndweave import np
from scipy import stats
from support import failure

DRAWS = 20_000
CONTINUOUS = [
    ("random", (), stats.uniform()),
    ("uniform", (-2, 3), stats.uniform(-2, 5)),
    ("standard_normal", (), stats.norm()),
    ("normal", (1, 3), stats.norm(1, 3)),
    ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=numpy.e)),
    ("exponential", (3,), stats.expon(scale=3)),
    ("gamma", (0.3, 2), stats.gamma(0.3, scale=2)),
    ("chisquare", (5,), stats.chi2(5)),
    ("beta", (0.2, 3), stats.beta(0.2, 3)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
]
DISCRETE = [
    ("poisson", (3.5,), stats.poisson(3.5)),
    ("negative_binomial", (4, 0.3), stats.nbinom(4, 0.3)),
    ("binomial", (1, 0.3), stats.binom(1, 0.3)),
    ("binomial", (1000, 0.71), stats.binom(1000, 0.71)),
    ("integers", (-3, 4), stats.randint(-3, 4)),
    ("choice", (5,), stats.randint(0, 5)),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("name", "parameters", "law"), CONTINUOUS)
def test_continuous_distributions(name, parameters, law, dtype):
    draws = getattr(np.random.default_rng(1), name)(*parameters, size=DRAWS, dtype=dtype)
    assert draws.dtype == dtype
    assert stats.kstest(draws.asnumpy(), law.cdf).pvalue > 1e-3


@pytest.mark.parametrize(("name", "parameters", "law"), DISCRETE)
def test_discrete_distributions(name, parameters, law):
    draws = getattr(np.random.default_rng(1), name)(*parameters, size=DRAWS)
    values, counts = numpy.unique(draws.asnumpy(), return_counts=True)
    assert draws.dtype == "int64"
    assert abs(counts.cumsum() / DRAWS - law.cdf(values)).max() < 2 / DRAWS**0.5


def test_vector_distributions():
    rng, cov = np.random.default_rng(1), [[2, 1], [1, 0.5]]
    counts = rng.multinomial(10, [0.2, 0, 0.8], DRAWS).asnumpy()
    assert set(counts.sum(1)) == {10}
    numpy.testing.assert_allclose(counts.mean(0), [2, 0, 8], atol=0.05)
    points = rng.multivariate_normal([1, -1], cov, DRAWS).asnumpy()
    numpy.testing.assert_allclose([points.mean(0), *numpy.cov(points.T)], [[1, -1], *cov], atol=0.1)


def test_weighted_choices():
    rng, weights = np.random.default_rng(1), [0.7, 0, 0.2, 0.1]
    shares = np.bincount(rng.choice(4, DRAWS, p=weights)) / DRAWS
    numpy.testing.assert_allclose(shares.asnumpy(), weights, atol=0.015)
    orders = numpy.array([rng.choice(4, 3, False, weights).tolist() for _ in range(400)])
    assert (numpy.sort(orders) == [0, 2, 3]).all()
    assert (orders[:, 0] == 0).mean() == pytest.approx(0.7, abs=0.1)


def test_a_shuffle_moves_whole_slices():
    x = np.arange(60).reshape(2, 30)
    np.random.default_rng(1).shuffle(x, axis=1)
    assert x[0].tolist() != sorted(x[0].tolist()) == list(range(30))
    assert (x[1] == x[0] + 30).all()


def test_parameters_broadcast():
    draws = np.random.default_rng(1).normal(np.array([[0], [100]]), [1, 0], (500, 2, 2))
    numpy.testing.assert_allclose(draws.mean(0).asnumpy(), [[0, 0], [100, 100]], atol=0.2)
    numpy.testing.assert_allclose(draws.std(0).asnumpy(), [[1, 0], [1, 0]], atol=0.2)


def test_a_generator_has_a_stream_of_its_own():
    np.random.seed(3)
    alone = np.random.rand(4).tolist()
    np.random.seed(3)
    rng = np.random.default_rng(3)
    first = rng.random(4).tolist()
    twin = pickle.loads(pickle.dumps(rng))
    assert np.random.rand(4).tolist() == alone != first
    assert rng.random(4).tolist() == twin.random(4).tolist() != first
    assert np.random.default_rng(3).random(4).tolist() == first


@pytest.mark.parametrize(
    "call", ["normal(0, -1)", "gamma(np.array([-1.0]))", "binomial(3, 2)", "choice(2, 3, False)"]
)
def test_impossible_parameters_are_refused(call):
    error = failure(lambda: eval(f"np.random.{call}", {"np": mx.np}))
    assert call.partition("(")[0] in str(error)
