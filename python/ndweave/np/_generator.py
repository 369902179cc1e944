"""Random arrays. Each value is a function of a counter, so it fuses, and no thread changes it."""

import contextlib
import copyreg
import functools
import math
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy

from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..context import Context
from . import _distributions as laws
from . import _native
from ._arguments import ArrayLike, Device, DTypeLike, Ints, Out, axis_of, integers, write_out
from ._conversion import as_operand, as_operands, cast
from ._creation import full, ones, zeros
from ._dtypes import as_dtype, default_float, iinfo
from ._linalg import eigh
from ._native import ndarray, select
from ._ranges import arange
from ._shapes import broadcast_shapes
from ._ufuncs import exp, sqrt
from ._views import moveaxis

_Size = Ints | None


class CounterGenerator:
    """A stream of the counter-based generator, which MXNet's dialect and `npx.random` draw on.

    A distribution's parameters are numbers or arrays that broadcast to `size`, and get no gradient.
    One that is out of range raises when the result is read. Each also takes `dtype`, `device` and
    `out` by name.
    """

    def __init__(self, seed: Any = None) -> None:
        import hashlib  # it loads OpenSSL, which would slow `import ndweave`

        if seed is None:
            seed = int.from_bytes(os.urandom(8))
        elif isinstance(seed, numpy.random.SeedSequence):
            seed = seed.generate_state(4)
        try:
            digest = hashlib.blake2b(repr(integers(seed)).encode(), digest_size=8).digest()
        except TypeError:
            raise _TypeError(
                f"default_rng: a seed is an integer or several, not {seed!r}"
            ) from None
        self._state: Any = _native.random_state(int.from_bytes(digest))
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles name the public class, which turns into this one when it is given the state."""
        from .random import RandomState

        blank = copyreg._reconstructor, (RandomState, object, None)  # type: ignore[attr-defined]
        return *blank, {"state": self._state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._state, self._lock = state["state"], threading.RLock()

    @contextlib.contextmanager
    def _using_stream(self) -> Iterator[None]:
        """Makes the thread draw on this stream."""
        with self._lock:
            before = _native.swap_random_state(self._state)
            try:
                yield
            finally:
                self._state = _native.swap_random_state(before)

    def _sample(
        self,
        formula: laws.Draw,
        parameters: list[ArrayLike],
        size: _Size,
        is_count: bool = False,
        *,
        dtype: DTypeLike = None,
        device: Device = None,
        ctx: Device = None,
        out: Out = None,
    ) -> ndarray:
        """`formula` takes a function that draws from a named distribution, and the parameters."""
        beside = [it for it in (out, *parameters) if isinstance(it, NDArray)]
        if dtype is None:
            dtype = out.dtype if out is not None else "int64" if is_count else default_float()
        with _context(device or ctx or (beside[0].context if beside else None)):
            given = [
                it if type(it) in (int, float) else as_operand(it).detach() for it in parameters
            ]
            shapes = [it.shape for it in (out, *given) if isinstance(it, NDArray)]
            shape = broadcast_shapes(*shapes) if size is None else integers(size)
            real = "float64" if is_count else dtype

            def draw(name: str, *values: Any) -> ndarray:
                with self._using_stream():
                    return _native.draw(name, values, shape, real)

            result = formula(draw, *given)
        if result.shape != shape:
            raise _ValueError(
                f"random: parameters of the shapes {shapes} do not broadcast to the size {shape}"
            )
        return write_out(cast(result, dtype), out)

    def random(self, size: _Size = None, dtype: DTypeLike = None, **options: Any) -> ndarray:
        """Uniform values from 0 up to 1."""
        return self.uniform(0, 1, size, dtype=dtype, **options)

    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Uniform values from `low` up to `high`, which is left out."""
        return self._sample(laws.plain("uniform"), [low, high], size, **options)

    def standard_normal(
        self, size: _Size = None, dtype: DTypeLike = None, **options: Any
    ) -> ndarray:
        """Normal values with a mean of 0 and a standard deviation of 1."""
        return self.normal(0, 1, size, dtype=dtype, **options)

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Normal values with that mean and standard deviation."""
        return self._sample(laws.plain("normal"), [loc, scale], size, **options)

    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """The exponentials of normal values."""
        return self._sample(
            lambda draw, *it: exp(draw("normal", *it)), [mean, sigma], size, **options
        )

    def exponential(self, scale: ArrayLike = 1.0, size: _Size = None, **options: Any) -> ndarray:
        """Exponential values with the mean `scale`."""
        return self._sample(laws.plain("exponential"), [scale], size, **options)

    def gamma(
        self, shape: ArrayLike, scale: ArrayLike = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Gamma values with the mean `shape * scale`."""
        return self._sample(laws.plain("gamma"), [shape, scale], size, **options)

    def chisquare(self, df: ArrayLike, size: _Size = None, **options: Any) -> ndarray:
        """Chi-squared values with `df` degrees of freedom."""
        return self._sample(lambda draw, df: draw("gamma", df / 2, 2), [df], size, **options)

    def beta(self, a: ArrayLike, b: ArrayLike, size: _Size = None, **options: Any) -> ndarray:
        """Beta values with the mean `a / (a + b)`."""
        return self._sample(laws.beta, [a, b], size, **options)

    def laplace(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Values at an exponential distance on either side of `loc`."""
        return self._sample(laws.laplace, [loc, scale], size, **options)

    def gumbel(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Gumbel values with the mode `loc`."""
        return self._sample(laws.gumbel, [loc, scale], size, **options)

    def logistic(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Logistic values with the mean `loc`."""
        return self._sample(laws.logistic, [loc, scale], size, **options)

    def standard_exponential(
        self, size: _Size = None, dtype: DTypeLike = None, **options: Any
    ) -> ndarray:
        """Exponential values with a mean of 1."""
        return self.exponential(1, size, dtype=dtype, **options)

    def standard_gamma(
        self, shape: ArrayLike, size: _Size = None, dtype: DTypeLike = None, **options: Any
    ) -> ndarray:
        """Gamma values with the mean `shape`."""
        return self.gamma(shape, 1, size, dtype=dtype, **options)

    def standard_t(self, df: ArrayLike, size: _Size = None, **options: Any) -> ndarray:
        """Student's t values with `df` degrees of freedom."""
        return self._sample(laws.student, [df], size, **options)

    def standard_cauchy(self, size: _Size = None, **options: Any) -> ndarray:
        """Cauchy values with a median of 0 and quartiles of -1 and 1."""
        return self.standard_t(1, size, **options)

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: _Size = None, **options: Any) -> ndarray:
        """Fisher's F values with those degrees of freedom."""
        return self._sample(laws.fisher, [dfnum, dfden], size, **options)

    def rayleigh(self, scale: ArrayLike = 1.0, size: _Size = None, **options: Any) -> ndarray:
        """Rayleigh values with the mode `scale`."""
        return self._sample(laws.rayleigh, [scale], size, **options)

    def weibull(self, a: ArrayLike, size: _Size = None, **options: Any) -> ndarray:
        """Weibull values with the shape `a` and a scale of 1."""
        return self._sample(laws.weibull, [a], size, **options)

    def pareto(self, a: ArrayLike, size: _Size = None, **options: Any) -> ndarray:
        """Lomax values with the shape `a`, which are Pareto values less 1."""
        return self._sample(laws.pareto, [a], size, **options)

    def geometric(self, p: ArrayLike, size: _Size = None, **options: Any) -> ndarray:
        """The trials up to the first success, each of probability `p`."""
        return self._sample(
            lambda draw, p: draw("negative_binomial", 1, p) + 1, [p], size, True, **options
        )

    def poisson(self, lam: ArrayLike = 1.0, size: _Size = None, **options: Any) -> ndarray:
        """Poisson counts with the mean `lam`."""
        return self._sample(laws.plain("poisson"), [lam], size, True, **options)

    def negative_binomial(
        self, n: ArrayLike, p: ArrayLike, size: _Size = None, **options: Any
    ) -> ndarray:
        """The failures before `n` successes, each of probability `p`."""
        return self._sample(laws.plain("negative_binomial"), [n, p], size, True, **options)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: _Size = None, **options: Any) -> ndarray:
        """The successes among `n` trials, each of probability `p`. It waits for the parameters."""
        return self._sample(laws.binomial, [n, p], size, True, **options)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike = None,
        size: _Size = None,
        dtype: DTypeLike = None,
        endpoint: bool = False,
        *,
        device: Device = None,
        ctx: Device = None,
        out: Out = None,
    ) -> ndarray:
        """Integers from `low` up to `high`, or from 0 up to `low`. `endpoint` includes the end."""
        low, high = (0, low) if high is None else (low, high)
        if numpy.ndim(low) or numpy.ndim(high):
            with _context(device or ctx):
                low, high = (cast(it, "int64") for it in as_operands([low, high]))
            return write_out(cast(self._between(low, high + endpoint, size), dtype), out)
        low, high = int(low), int(high) + endpoint
        shape = size if size is not None else getattr(out, "shape", ())
        with _context(device or ctx):
            if high >= 2**63:
                return write_out(self._uint64_integers(low, high, shape, dtype or "int64"), out)
            with self._using_stream():
                return write_out(_native.randint(low, high, shape, dtype or "int64"), out)

    def _uint64_integers(self, low: int, high: int, shape: Ints, dtype: DTypeLike) -> ndarray:
        """For an end that the engine's `int64` cannot hold. It waits, to draw again if it must."""
        if not iinfo(dtype).min <= low < high <= iinfo(dtype).max + 1:
            raise _ValueError(f"integers: {low} up to {high} is no range of {as_dtype(dtype)}")
        return cast(self._up_to(full(shape, high - low - 1, "uint64")) + low % 2**64, dtype)

    def _up_to(self, most: ndarray) -> ndarray:
        """Integers from 0 to `most`, which are drawn again while they are beyond it."""
        mask = most
        for shift in (1, 2, 4, 8, 16, 32):
            mask = mask | mask >> shift
        values, is_open = zeros(most.shape, "uint64"), ones(most.shape, bool)
        while is_open.any():
            halves = cast(self.integers(2**32, size=(2, *most.shape)), "uint64")
            values = select(is_open, (halves[0] << 32 | halves[1]) & mask, values)
            is_open = values > most
        return values

    def _between(self, low: ndarray, high: ndarray, size: _Size) -> ndarray:
        spans = high - low
        if not (high > low).all():
            raise _ValueError(
                f"integers: each `high` must exceed its `low`, unlike {high} and {low}"
            )
        most = cast(spans - 1 if size is None else _native.broadcast_to(spans - 1, size), "uint64")
        with most.context:
            return low + cast(self._up_to(most), "int64")

    randint, random_sample = integers, random

    def seed(self, seed: Any = None) -> None:
        """Restarts the stream."""
        self._state = CounterGenerator(seed)._state

    def rand(self, *extents: int, **options: Any) -> ndarray:
        """`random`, with the shape as separate arguments."""
        return self.random(extents, **options)

    def randn(self, *extents: int, **options: Any) -> ndarray:
        """`standard_normal`, with the shape as separate arguments."""
        return self.standard_normal(extents, **options)

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: _Size = None) -> ndarray:
        """How often each outcome occurs among `n` trials. The last has what the others leave."""
        chances = cast(as_operand(pvals), "float64")
        counts, left, remaining = [], *as_operands([chances, n, 1.0])[1:]
        if size is None:
            size = broadcast_shapes(left.shape, chances.shape[:-1])
        for chance in moveaxis(chances, -1, 0)[:-1]:
            share = select(chance < remaining, chance / remaining, 1)
            counts.append(self.binomial(left, share, size))
            left, remaining = left - counts[-1], remaining - chance
        return _native.stack(
            [*counts, zeros(size, "int64", device=chances.context) + left],
            -1,
        )

    def dirichlet(self, alpha: ArrayLike, size: _Size = None) -> ndarray:
        """Vectors of shares that add up to 1, whose means are in proportion to `alpha`."""
        alpha = as_operand(alpha)
        logs = self._sample(
            laws.log_gamma, [alpha], (*integers(() if size is None else size), len(alpha))
        )
        shares = exp(logs - logs.max(-1, keepdims=True))
        return shares / shares.sum(-1, keepdims=True)

    def multivariate_normal(
        self, mean: ArrayLike, cov: ArrayLike, size: _Size = None, *, method: str = "svd"
    ) -> ndarray:
        """Normal vectors with that mean and covariance, which may be singular for any `method`."""
        mean, cov = as_operands([mean, cov])
        values, vectors = eigh(cov)
        shape = (*(() if size is None else integers(size)), *values.shape)
        draws = self.standard_normal(shape, values.dtype, device=mean.context)
        return as_operand(mean + (draws * sqrt(values.clip(0))) @ vectors.T)

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        """A copy with an axis in a random order, or the integers up to `x` in one."""
        values = as_operand(x)
        with self._using_stream():
            return moveaxis(
                _native.shuffle(
                    moveaxis(values if values.ndim else arange(int(x), dtype="int64"), axis, 0)
                ),
                0,
                axis,
            )

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Out = None) -> ndarray:
        """A copy with each vector along an axis in an order of its own, or all the elements."""
        x = as_operand(x)
        if axis is None:
            return write_out(self.permutation(x.reshape(-1)).reshape(x.shape), out)
        order = self.random(x.shape, "float64", device=x.context).argsort(axis)
        return write_out(_native.take_along_axis(x, order, axis), out)

    def spawn(self, n_children: int) -> list["CounterGenerator"]:
        """Generators with streams of their own, which are seeded from this one."""
        return [
            CounterGenerator(seed) for seed in self.integers(2**62, size=(n_children, 2)).tolist()
        ]

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Puts an axis of an array, or a list, in a random order."""
        if isinstance(x, list):
            x[:] = [x[at] for at in self.permutation(len(x)).tolist()]
        else:
            x[...] = self.permutation(x, axis)

    def choice(
        self,
        a: ArrayLike,
        size: _Size = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> ndarray:
        """Slices along an axis, or integers up to `a`, drawn evenly or with the weights `p`."""
        population, *weights = as_operands([a] if p is None else [a, p])
        length = int(
            population.shape[axis_of("choice", axis, population.ndim)] if population.ndim else a
        )
        shape = () if size is None else integers(size)
        count = math.prod(shape)
        if weights and weights[0].shape != (length,):
            raise _ValueError(
                f"choice: {length} candidates need as many weights, not {weights[0].shape}"
            )
        available = int((weights[0] > 0).sum()) if weights and not replace else length
        if count > available and not (replace and available > 0):
            raise _ValueError(f"choice: cannot draw {count} of {available} candidates")
        with population.context:
            chosen = self._positions(length, count, replace, *weights).reshape(shape)
        return population.take(chosen, axis) if population.ndim else chosen

    def _positions(
        self, length: int, count: int, replace: bool, weights: ndarray | None = None
    ) -> ndarray:
        if weights is None:
            return (
                self.integers(max(length, 1), size=count)
                if replace
                else self.permutation(length)[:count]
            )
        if not replace:
            # Exponential values with these rates sort in the order of draws without replacement.
            return self.exponential(
                1 / select(weights == 0, 1e-300, cast(weights, "float64")), dtype="float64"
            ).argsort()[:count]
        with self._using_stream():
            return _native.multinomial(weights, count)


class _Shared(CounterGenerator):
    """Draws on the process's stream, which `nd.random` uses too, and so has none of its own."""

    def __init__(self) -> None:
        self._state = None

    def _using_stream(self) -> Any:
        return contextlib.nullcontext()


shared = _Shared()


def _as_nested_call(method: Any) -> Any:
    """The method, with its steps' results as arrays even where they have no axes."""

    @functools.wraps(method)
    def call(*args: Any, **options: Any) -> Any:
        return _native.call_nested(method, args, options)

    return call


for _name, _method in list(vars(CounterGenerator).items()):
    if not _name.startswith("_"):
        setattr(CounterGenerator, _name, _as_nested_call(_method))


def _context(device: Device) -> Context:
    return _native.empty((), None, device).context
