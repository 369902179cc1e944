"""Random arrays. They are formulas of a counter, so they fuse, and do not depend on threads."""

import contextlib
import hashlib
import math
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

from .._core import NDArray
from ..base import _TypeError, _ValueError
from ..context import Context
from . import _native
from ._arguments import Device, DTypeLike, Ints, Like, Out, axis_of, deliver, integers
from ._conversion import cast, converted, together
from ._creation import arange, zeros
from ._dtypes import default_float
from ._linalg import eigh
from ._native import ndarray, select
from ._ufuncs import exp, log, sqrt
from ._views import broadcast_shapes, moveaxis

_Size = Ints | None
_Draw = Callable[..., ndarray]


class Generator:
    """A stream of random numbers, from `np.random.default_rng`. They are not NumPy's numbers.

    A distribution's parameters are numbers or arrays that broadcast to `size`, and get no gradient.
    One that is out of range raises when the result is read. Each also takes `dtype`, `device` and
    `out` by name.

    >>> np.random.default_rng(7).normal(size=(2, 3), dtype=np.float32).shape
    (2, 3)
    """

    def __init__(self, seed: Any = None) -> None:
        if seed is None:
            seed = int.from_bytes(os.urandom(8))
        try:
            digest = hashlib.blake2b(repr(integers(seed)).encode(), digest_size=8).digest()
        except TypeError:
            raise _TypeError(
                f"default_rng: a seed is an integer or several, not {seed!r}"
            ) from None
        self._state: Any = _native.random_state(int.from_bytes(digest))
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {"state": self._state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._state, self._lock = state["state"], threading.RLock()

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Makes the thread draw on this stream."""
        with self._lock:
            before = _native.swap_random_state(self._state)
            try:
                yield
            finally:
                self._state = _native.swap_random_state(before)

    def _sample(
        self,
        formula: _Draw,
        parameters: list[Like],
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
                it if type(it) in (int, float) else converted(it).detach() for it in parameters
            ]
            shapes = [it.shape for it in (out, *given) if isinstance(it, ndarray)]
            shape = broadcast_shapes(*shapes) if size is None else integers(size)
            real = "float64" if is_count else dtype

            def draw(name: str, *values: Any) -> ndarray:
                with self._turn():
                    return _native.draw(name, values, shape, real)

            result = formula(draw, *given)
        if result.shape != shape:
            raise _ValueError(
                f"random: parameters of the shapes {shapes} do not broadcast to the size {shape}"
            )
        return deliver(cast(result, dtype), out)

    def random(self, size: _Size = None, dtype: DTypeLike = None, **options: Any) -> ndarray:
        """Uniform values from 0 up to 1."""
        return self.uniform(0, 1, size, dtype=dtype, **options)

    def uniform(
        self, low: Like = 0.0, high: Like = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Uniform values from `low` up to `high`, which is left out."""
        return self._sample(_plain("uniform"), [low, high], size, **options)

    def standard_normal(
        self, size: _Size = None, dtype: DTypeLike = None, **options: Any
    ) -> ndarray:
        """Normal values with a mean of 0 and a standard deviation of 1."""
        return self.normal(0, 1, size, dtype=dtype, **options)

    def normal(
        self, loc: Like = 0.0, scale: Like = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Normal values with that mean and standard deviation."""
        return self._sample(_plain("normal"), [loc, scale], size, **options)

    def lognormal(
        self, mean: Like = 0.0, sigma: Like = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """The exponentials of normal values."""
        return self._sample(
            lambda draw, *it: exp(draw("normal", *it)), [mean, sigma], size, **options
        )

    def exponential(self, scale: Like = 1.0, size: _Size = None, **options: Any) -> ndarray:
        """Exponential values with the mean `scale`."""
        return self._sample(_plain("exponential"), [scale], size, **options)

    def gamma(self, shape: Like, scale: Like = 1.0, size: _Size = None, **options: Any) -> ndarray:
        """Gamma values with the mean `shape * scale`."""
        return self._sample(_plain("gamma"), [shape, scale], size, **options)

    def chisquare(self, df: Like, size: _Size = None, **options: Any) -> ndarray:
        """Chi-squared values with `df` degrees of freedom."""
        return self._sample(lambda draw, df: draw("gamma", df / 2, 2), [df], size, **options)

    def beta(self, a: Like, b: Like, size: _Size = None, **options: Any) -> ndarray:
        """Beta values with the mean `a / (a + b)`."""
        return self._sample(_beta, [a, b], size, **options)

    def laplace(
        self, loc: Like = 0.0, scale: Like = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Values at an exponential distance on either side of `loc`."""
        return self._sample(_laplace, [loc, scale], size, **options)

    def gumbel(
        self, loc: Like = 0.0, scale: Like = 1.0, size: _Size = None, **options: Any
    ) -> ndarray:
        """Gumbel values with the mode `loc`."""
        return self._sample(_gumbel, [loc, scale], size, **options)

    def poisson(self, lam: Like = 1.0, size: _Size = None, **options: Any) -> ndarray:
        """Poisson counts with the mean `lam`."""
        return self._sample(_plain("poisson"), [lam], size, True, **options)

    def negative_binomial(self, n: Like, p: Like, size: _Size = None, **options: Any) -> ndarray:
        """The failures before `n` successes, each of probability `p`."""
        return self._sample(_plain("negative_binomial"), [n, p], size, True, **options)

    def binomial(self, n: Like, p: Like, size: _Size = None, **options: Any) -> ndarray:
        """The successes among `n` trials, each of probability `p`. It waits for the parameters."""
        return self._sample(_binomial, [n, p], size, True, **options)

    def integers(
        self,
        low: int,
        high: int | None = None,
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
        shape = size if size is not None else getattr(out, "shape", ())
        with _context(device or ctx), self._turn():
            return deliver(_native.randint(low, high + endpoint, shape, dtype or "int64"), out)

    def multinomial(self, n: int, pvals: Like, size: _Size = None) -> ndarray:
        """How often each outcome occurs among `n` trials. The last has what the others leave."""
        chances = cast(converted(pvals), "float64")
        counts, left, remaining = [], *together([chances, n, 1.0])[1:]
        for chance in chances[:-1]:
            share = select(chance < remaining, chance / remaining, 1)
            counts.append(self.binomial(left, share, size))
            left, remaining = left - counts[-1], remaining - chance
        return _native.stack(
            [*counts, zeros(() if size is None else size, "int64", device=chances.context) + left],
            -1,
        )

    def multivariate_normal(self, mean: Like, cov: Like, size: _Size = None) -> ndarray:
        """Normal vectors with that mean and covariance, which may be singular."""
        mean, cov = together([mean, cov])
        values, vectors = eigh(cov)
        shape = (*(() if size is None else integers(size)), *values.shape)
        draws = self.standard_normal(shape, values.dtype, device=mean.context)
        return converted(mean + (draws * sqrt(values.clip(0))) @ vectors.T)

    def permutation(self, x: Like, axis: int = 0) -> ndarray:
        """A copy with an axis in a random order, or the integers up to `x` in one."""
        values = converted(x)
        with self._turn():
            return moveaxis(
                _native.shuffle(moveaxis(values if values.ndim else arange(x), axis, 0)), 0, axis
            )

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Puts an axis of an array, or a list, in a random order."""
        if isinstance(x, list):
            x[:] = [x[at] for at in self.permutation(len(x)).tolist()]
        else:
            x[...] = self.permutation(x, axis)

    def choice(
        self, a: Like, size: _Size = None, replace: bool = True, p: Like = None, axis: int = 0
    ) -> ndarray:
        """Slices along an axis, or integers up to `a`, drawn evenly or with the weights `p`."""
        pool, *weights = together([a] if p is None else [a, p])
        length = int(pool.shape[axis_of("choice", axis, pool.ndim)] if pool.ndim else a)
        shape = () if size is None else integers(size)
        count = math.prod(shape)
        if weights and weights[0].shape != (length,):
            raise _ValueError(
                f"choice: {length} candidates need as many weights, not {weights[0].shape}"
            )
        available = int((weights[0] > 0).sum()) if weights and not replace else length
        if count > available and not (replace and available > 0):
            raise _ValueError(f"choice: cannot draw {count} of {available} candidates")
        with pool.context:
            chosen = self._positions(length, count, replace, *weights).reshape(shape)
        return pool.take(chosen, axis) if pool.ndim else chosen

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
            # Exponential clocks with these rates ring in the order of successive draws.
            return self.exponential(
                1 / select(weights == 0, 1e-300, cast(weights, "float64")), dtype="float64"
            ).argsort()[:count]
        with self._turn():
            return _native.multinomial(weights, count)


def _context(device: Device) -> Context:
    return _native.empty((), None, device).context


def _plain(name: str) -> _Draw:
    return lambda draw, *parameters: draw(name, *parameters)


def _log_gamma(draw: _Draw, shape: Any) -> ndarray:
    """The logarithm of a gamma value, which for a small shape would itself round to 0."""
    return converted(log(draw("gamma", shape + 1, 1)) - draw("exponential", 1 / converted(shape)))


def _beta(draw: _Draw, a: Any, b: Any) -> ndarray:
    return 1 / (1 + exp(_log_gamma(draw, b) - _log_gamma(draw, a)))


def _laplace(draw: _Draw, loc: Any, scale: Any) -> ndarray:
    return converted(loc + draw("exponential", scale) - draw("exponential", scale))


def _gumbel(draw: _Draw, loc: Any, scale: Any) -> ndarray:
    return converted(loc - scale * log(draw("exponential", 1)))


def _binomial(draw: _Draw, n: Any, p: Any) -> ndarray:
    left, p = cast(converted(n), "float64"), cast(converted(p), "float64")
    if not ((left >= 0) & (left % 1 == 0) & (p >= 0) & (p <= 1)).all():
        raise _ValueError(f"binomial: `n` must be whole and `p` from 0 to 1, not {n} and {p}")
    # A trial succeeds if a uniform value is below `p`. The middle one of those values is a beta
    # value, and settles the half on one side of it.
    successes = draw("uniform", 0, 0)
    for remaining in range(int(left.max(initial=0)).bit_length(), 0, -1):
        rank = left // 2 + 1
        middle = (
            draw("uniform", 0, 1)
            if remaining == 1
            else _beta(draw, rank, (left + 1 - rank).clip(1))
        )
        is_below = (middle < p) & (left > 0)
        successes += select(is_below, rank, 0)
        left = select(is_below, left - rank, rank - 1)
        p = select(is_below, (p - middle) / (1 - middle), p / middle)
    return successes
