"""`np.random` against NumPy's, and the counter-based generator against SciPy's distributions."""

import pickle

import ndweave as mx
import numpy
import pytest
from ndweave import np
from ndweave.np._generator import CounterGenerator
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
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("standard_exponential", (), stats.expon()),
    ("standard_gamma", (2.5,), stats.gamma(2.5)),
    ("standard_t", (3,), stats.t(3)),
    ("standard_cauchy", (), stats.cauchy()),
    ("f", (3, 7), stats.f(3, 7)),
    ("rayleigh", (2,), stats.rayleigh(scale=2)),
    ("weibull", (1.5,), stats.weibull_min(1.5)),
    ("pareto", (3,), stats.lomax(3)),
]
DISCRETE = [
    ("geometric", (0.2,), stats.geom(0.2)),
    ("integers", ([-3], [4]), stats.randint(-3, 4)),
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
    draws = getattr(CounterGenerator(1), name)(*parameters, size=DRAWS, dtype=dtype)
    assert draws.dtype == dtype
    assert stats.kstest(draws.asnumpy(), law.cdf).pvalue > 1e-3


@pytest.mark.parametrize(("name", "parameters", "law"), DISCRETE)
def test_discrete_distributions(name, parameters, law):
    draws = getattr(CounterGenerator(1), name)(*parameters, size=DRAWS)
    values, counts = numpy.unique(draws.asnumpy(), return_counts=True)
    assert draws.dtype == "int64"
    assert abs(counts.cumsum() / DRAWS - law.cdf(values)).max() < 2 / DRAWS**0.5


def test_vector_distributions():
    rng, cov = CounterGenerator(1), [[2, 1], [1, 0.5]]
    counts = rng.multinomial(10, [0.2, 0, 0.8], DRAWS).asnumpy()
    assert set(counts.sum(1)) == {10}
    numpy.testing.assert_allclose(counts.mean(0), [2, 0, 8], atol=0.05)
    points = rng.multivariate_normal([1, -1], cov, DRAWS).asnumpy()
    numpy.testing.assert_allclose([points.mean(0), *numpy.cov(points.T)], [[1, -1], *cov], atol=0.1)


def test_a_multinomial_takes_a_stack_of_chances():
    counts = CounterGenerator().multinomial([3, 4], [[0, 1, 0], [1, 0, 0]])
    assert counts.tolist() == [[0, 3, 0], [4, 0, 0]]


def test_dirichlet_shares():
    shares = CounterGenerator(1).dirichlet([0.5, 2, 3], DRAWS).asnumpy()
    numpy.testing.assert_allclose(shares.sum(1), 1)
    assert stats.kstest(shares[:, 0], stats.beta(0.5, 5).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(0, 2**63, "int64"), (-(2**62), 2**63, "int64"), (0, 2**64, "uint64")],
)
def test_integers_reach_the_end_of_their_dtype(low, high, dtype):
    draws = CounterGenerator(1).integers(low, high, DRAWS, dtype)
    assert draws.dtype == dtype
    shares = [(it - low) / (high - low) for it in draws.tolist()]
    assert stats.kstest(shares, "uniform").pvalue > 1e-3


def test_each_row_is_permuted_alone():
    rows = CounterGenerator(1).permuted(np.tile(np.arange(30), (2, 1)), axis=1).tolist()
    assert rows[0] != rows[1]
    assert sorted(rows[0]) == sorted(rows[1]) == list(range(30))


@pytest.mark.parametrize("source", [np.random, np.random.RandomState(0), CounterGenerator()])
@pytest.mark.parametrize("seed", [3, np.array(3), [1, 2], None])
def test_only_a_seed_repeats_the_numbers(source, seed):
    def draws():
        source.seed(seed)
        return source.randn(4).tolist()

    assert (draws() == draws()) is (seed is not None)


def test_spawned_generators_differ():
    children = CounterGenerator(numpy.random.SeedSequence(1)).spawn(3)
    assert len({it.random().item() for it in children}) == 3


def test_weighted_choices():
    rng, weights = CounterGenerator(1), [0.7, 0, 0.2, 0.1]
    shares = np.bincount(rng.choice(4, DRAWS, p=weights)) / DRAWS
    numpy.testing.assert_allclose(shares.asnumpy(), weights, atol=0.015)
    orders = numpy.array([rng.choice(4, 3, False, weights).tolist() for _ in range(400)])
    assert (numpy.sort(orders) == [0, 2, 3]).all()
    assert (orders[:, 0] == 0).mean() == pytest.approx(0.7, abs=0.1)


def test_a_shuffle_moves_whole_slices():
    x = np.arange(60).reshape(2, 30)
    CounterGenerator(1).shuffle(x, axis=1)
    assert x[0].tolist() != sorted(x[0].tolist()) == list(range(30))
    assert (x[1] == x[0] + 30).all()


def test_parameters_broadcast():
    draws = CounterGenerator(1).normal(np.array([[0], [100]]), [1, 0], (500, 2, 2))
    numpy.testing.assert_allclose(draws.mean(0).asnumpy(), [[0, 0], [100, 100]], atol=0.2)
    numpy.testing.assert_allclose(draws.std(0).asnumpy(), [[1, 0], [1, 0]], atol=0.2)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, CounterGenerator])
def test_a_generator_has_a_stream_of_its_own(make):
    np.random.seed(3)
    alone = np.random.rand(4).tolist()
    np.random.seed(3)
    rng = make(4)
    first = rng.random(4).tolist()
    twin = pickle.loads(pickle.dumps(rng))
    assert np.random.rand(4).tolist() == alone != first
    assert rng.random(4).tolist() == twin.random(4).tolist() != first
    assert make(4).random(4).tolist() == first


@pytest.mark.parametrize(
    "call", ["normal(0, -1)", "gamma(np.array([-1.0]))", "binomial(3, 2)", "choice(2, 3, False)"]
)
def test_impossible_parameters_are_refused(call):
    error = failure(lambda: eval(f"rng.{call}", {"np": np, "rng": CounterGenerator()}))
    assert call.partition("(")[0] in str(error)


@pytest.mark.parametrize("call", ["gumbel(0, -1)", "logistic(0, -1)", "weibull(-1)", "pareto(-1)"])
def test_composed_distributions_refuse_negative_parameters(call):
    assert "negative" in str(
        failure(lambda: eval(f"rng.{call}", {"np": np, "rng": CounterGenerator()}))
    )


@pytest.mark.parametrize(("name", "parameters", "law"), CONTINUOUS + DISCRETE)
@pytest.mark.parametrize("make", ["default_rng", "RandomState"])
def test_a_seed_gives_numpys_numbers(make, name, parameters, law):
    name = "randint" if (make, name) == ("RandomState", "integers") else name
    ours, theirs = (getattr(getattr(it.random, make)(5), name) for it in (np, numpy))
    got, want = ours(*parameters, size=7), theirs(*parameters, size=7)
    assert (type(got), got.dtype, got.tolist()) == (np.ndarray, want.dtype, want.tolist())
    assert repr(ours(*parameters)) == repr(theirs(*parameters))


def test_a_narrow_dtype_still_leaves_out_the_end_of_the_range():
    assert np.random.default_rng(1).uniform(0, 1, DRAWS, dtype="float16").max() < 1


def test_a_seed_restarts_the_layers_numbers_too():
    def draws():
        np.random.seed(3)
        return mx.nd.random.uniform(shape=4).tolist()

    assert draws() == draws()


def test_the_oldest_pickle_protocol_resumes_a_counter_based_stream():
    stored = (
        b"ccopy_reg\n_reconstructor\np0\n(cndweave.np.random\nRandomState\np1\nc__builtin__\nobject"
        b"\np2\nNtp3\nRp4\n(dp5\nVstate\np6\n(L14561948136575381707L\nI507646144\ntp7\nsb."
    )
    assert pickle.loads(stored).randn(1).item() == pytest.approx(0.0892699155300628)
