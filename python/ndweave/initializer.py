"""Rules that give parameters their first values. This is also `mx.init`.

>>> weight = nd.empty((2, 3))
>>> mx.init.Constant(0.5)(mx.init.InitDesc("fc_weight"), weight)
>>> weight.tolist()
[[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]
"""

import json
import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from . import _listing, ndarray, registry
from ._core import NDArray
from .base import _AssertionError, _ValueError

__all__ = [
    "Bilinear",
    "Constant",
    "FusedRNN",
    "InitDesc",
    "Initializer",
    "LSTMBias",
    "Load",
    "MSRAPrelu",
    "Mixed",
    "Normal",
    "One",
    "Orthogonal",
    "Uniform",
    "Xavier",
    "Zero",
    "alias",
    "create",
    "register",
]

# The method that serves each ending of a name. A subclass may replace any of them.
_METHODS = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    "weight_quantize": "_init_quantized_weight",
    "bias_quantize": "_init_quantized_bias",
    **dict.fromkeys(["min", "moving_mean", "moving_inv_var", "moving_avg"], "_init_zero"),
    **dict.fromkeys(["max", "moving_var"], "_init_one"),
}
# Before variables had attributes, the start of a name chose these.
_OLD_METHODS = {
    "upsampling.*": "_init_bilinear",
    "stn_loc.*weight": "_init_zero",
    "stn_loc.*bias": "_init_loc_bias",
}


def _fill(array: NDArray, values: Any) -> None:
    (array if array.ndim else array.as_nd_ndarray().reshape(1))[:] = values


def _draw(array: NDArray, distribution: Callable[..., Any], *parameters: float) -> None:
    dtype = "float64" if array.dtype == np.float64 else "float32"
    _fill(array, distribution(*parameters, array.shape or 1, dtype, array.context))


def _choice(owner: str, name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise _ValueError(f"{owner}: `{name}` must be one of {list(choices)}, not {value!r}")
    return value


class InitDesc(str):
    """A parameter's name, with its variable's attributes and the whole model's initialiser.

    >>> mx.init.InitDesc("fc_bias", {"__init__": "ones"}).attrs
    {'__init__': 'ones'}
    """

    attrs: Mapping[str, Any]
    global_init: Any

    def __new__(
        cls, name: str, attrs: Mapping[str, Any] | None = None, global_init: Any = None
    ) -> Self:
        described = super().__new__(cls, name)
        described.attrs, described.global_init = attrs or {}, global_init
        return described


class Initializer:
    """Fills an array by its name: biases with 0, scales with 1, and weights by `_init_weight`.

    The keywords are those from which `create` can make the initialiser again.

    >>> @mx.init.register
    ... class Diagonal(mx.init.Initializer):
    ...     def _init_weight(self, name, arr):
    ...         arr[:] = nd.eye(*arr.shape)
    >>> mx.init.create("diagonal")("fc_weight", weight := nd.empty((2, 2)))
    >>> weight.tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    _verbose = False
    _print_func: Callable[[NDArray], str] | None = None

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.dumps() == self.dumps()

    def __hash__(self) -> int:
        return hash(type(self))

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], str] | None = None
    ) -> Self:
        """Logs what `print_func` says of each filled array, by default its root mean square."""
        self._verbose, self._print_func = verbose, print_func
        return self

    def dumps(self) -> str:
        """The class's name and keywords as JSON, which `create` and `mx.sym.var` take."""
        keywords = getattr(self, "_kwargs", {})
        return json.dumps([type(self).__name__.lower(), keywords], default=lambda it: it.tolist())

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fills `arr`. An `__init__` among the attributes of `desc` comes before its name."""
        if isinstance(desc, InitDesc):
            desc.global_init = desc.global_init or self
            own, old = desc.attrs.get("__init__"), []
        else:
            own, old = None, [it for key, it in _OLD_METHODS.items() if re.fullmatch(key, desc)]
        if own:
            create(own)._init_weight(desc, arr)
        else:
            usual = [method for ending, method in _METHODS.items() if desc.endswith(ending)]
            getattr(self, [*old, *usual, "_init_default"][0])(desc, arr)
        if self._verbose:
            size = math.sqrt(arr.size or 1)
            summary = self._print_func or (lambda it: str(ndarray.norm(it).item() / size))
            logging.info("Initialized %s: %s", desc, summary(arr))

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define `_init_weight`")

    def _init_default(self, name: Any, arr: NDArray) -> None:
        raise _ValueError(
            f"{type(self).__name__}: the name {name!r} does not end in weight, bias, gamma or "
            "beta, so it has no rule; give its variable an `init`, or use mx.init.Mixed"
        )

    def _init_zero(self, name: Any, arr: NDArray) -> None:
        _fill(arr, 0)

    def _init_one(self, name: Any, arr: NDArray) -> None:
        _fill(arr, 1)

    _init_bias = _init_beta = _init_quantized_bias = _init_zero
    _init_gamma = _init_one

    def _init_quantized_weight(self, name: Any, arr: NDArray) -> None:
        _fill(arr, ndarray.random.randint(-127, 127, arr.shape, ctx=arr.context))

    def _init_loc_bias(self, name: Any, arr: NDArray) -> None:
        _fill(arr, np.eye(2, 3).ravel())  # The affine map that changes nothing.

    def _init_bilinear(self, name: Any, arr: NDArray) -> None:
        if arr.ndim != 4:
            raise _ValueError(f"Bilinear: {name} must have four axes, not the shape {arr.shape}")
        # The width sets the factor along both axes.
        factor = (arr.shape[3] + 1) // 2
        centre = factor - (1 + factor % 2) / 2
        rows, columns = (1 - abs(np.arange(extent) - centre) / factor for extent in arr.shape[2:])
        _fill(arr, np.outer(rows, columns))


register = registry.get_register_func(Initializer, "initializer")
alias = registry.get_alias_func(Initializer, "initializer")
create = registry.get_create_func(Initializer, "initializer")


@register
@alias("zeros")
class Zero(Initializer):
    """Zeros. Its name is 'zeros'."""

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _fill(arr, 0)


@register
@alias("ones")
class One(Initializer):
    """Ones. Its name is 'ones'."""

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _fill(arr, 1)


@register
class Constant(Initializer):
    """A number, or an array that broadcasts to the parameter's shape."""

    def __init__(self, value: Any) -> None:
        super().__init__(value=value)
        self.value = value

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _fill(arr, self.value)

    def dumps(self) -> str:
        if hasattr(self.value, "tolist"):
            self._kwargs["value"] = self.value.tolist()
        return super().dumps()


@register
class Uniform(Initializer):
    """Uniform between `-scale` and `scale`. This is the default."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _draw(arr, ndarray.random.uniform, -self.scale, self.scale)


@register
class Normal(Initializer):
    """Normal, with the mean 0 and the deviation `sigma`."""

    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _draw(arr, ndarray.random.normal, 0, self.sigma)


@register
class Orthogonal(Initializer):
    """`scale` times orthonormal rows or columns, with the axes after the first taken as one."""

    def __init__(self, scale: float = 1.414, rand_type: str = "uniform") -> None:
        super().__init__(scale=scale, rand_type=rand_type)
        self.scale = scale
        self.rand_type = _choice("Orthogonal", "rand_type", rand_type, ["uniform", "normal"])

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        shape = (arr.shape[0], math.prod(arr.shape[1:]))
        if self.rand_type == "uniform":
            noise = ndarray.random.uniform(-1, 1, shape)
        else:
            noise = ndarray.random.normal(0, 1, shape)
        left, _, right = np.linalg.svd(noise.asnumpy(), full_matrices=False)
        _fill(arr, self.scale * (left if left.shape == shape else right).reshape(arr.shape))


@register
class Xavier(Initializer):
    """Glorot's rule. The bound or the deviation is the root of `magnitude` over the fan.

    `rnd_type` is 'uniform' or 'gaussian', and `factor_type` picks the fan: 'in', 'out' or 'avg'.
    """

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type = _choice("Xavier", "rnd_type", rnd_type, ["uniform", "gaussian"])
        self.factor_type = _choice("Xavier", "factor_type", factor_type, ["avg", "in", "out"])
        self.magnitude = float(magnitude)

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise _ValueError(
                f"{type(self).__name__}: {name} has the shape {arr.shape}, and fans need two "
                "axes; give that parameter an `init` of its own"
            )
        outputs, inputs, *window = arr.shape
        fan = {"in": inputs, "out": outputs, "avg": (inputs + outputs) / 2}[self.factor_type]
        scale = math.sqrt(self.magnitude / (fan * math.prod(window) or 1))
        if self.rnd_type == "uniform":
            _draw(arr, ndarray.random.uniform, -scale, scale)
        else:
            _draw(arr, ndarray.random.normal, 0, scale)


@register
class MSRAPrelu(Xavier):
    """He's rule, for layers before a ReLU whose negative side has this `slope`."""

    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope * slope))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


@register
class Bilinear(Initializer):
    """The filters with which a transposed convolution interpolates."""

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        self._init_bilinear(name, arr)


@register
class LSTMBias(Initializer):
    """Zeros, but for `forget_bias` in the second quarter, which is an LSTM's forget gate."""

    def __init__(self, forget_bias: float = 1.0) -> None:
        super().__init__(forget_bias=forget_bias)
        self.forget_bias = forget_bias

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        _fill(arr, np.repeat([0, self.forget_bias, 0, 0], arr.shape[0] // 4))


@register
class FusedRNN(Initializer):
    """Fills the packed parameters of the `RNN` operator, one gate's matrix or bias at a time.

    If `init` is None, the whole model's initialiser is used.
    """

    _GATES: Mapping[str, Sequence[str]] = {
        **dict.fromkeys(["rnn_relu", "rnn_tanh"], ("",)),
        "lstm": ("_i", "_f", "_c", "_o"),
        "gru": ("_r", "_z", "_o"),
    }

    def __init__(
        self,
        init: Initializer | str | None,
        num_hidden: int,
        num_layers: int,
        mode: str,
        bidirectional: bool = False,
        forget_bias: float = 1.0,
    ) -> None:
        self._init = create(init) if isinstance(init, str) else init
        super().__init__(
            init=self._init and self._init.dumps(),
            num_hidden=num_hidden,
            num_layers=num_layers,
            mode=_choice("FusedRNN", "mode", mode, list(self._GATES)),
            bidirectional=bidirectional,
            forget_bias=forget_bias,
        )

    def _parts(self, inputs: int) -> dict[str, tuple[int, ...]]:
        """The name and shape of each part, in the order in which they are packed."""
        hidden, sides = self._kwargs["num_hidden"], "lr" if self._kwargs["bidirectional"] else "l"
        matrices = {
            f"{side}{layer}_{source}{gate}": (hidden, width)
            for layer in range(self._kwargs["num_layers"])
            for side in sides
            for source, width in [
                ("i2h", hidden * len(sides) if layer else inputs),
                ("h2h", hidden),
            ]
            for gate in self._GATES[self._kwargs["mode"]]
        }
        weights = {f"{name}_weight": shape for name, shape in matrices.items()}
        return weights | {f"{name}_bias": (hidden,) for name in matrices}

    def _init_weight(self, name: Any, arr: NDArray) -> None:
        # The size grows by the same step with each input, which gives their number.
        base, larger = (sum(map(math.prod, self._parts(count).values())) for count in (0, 1))
        inputs, rest = divmod(arr.size - base, larger - base)
        if rest or inputs < 1:
            raise _ValueError(f"FusedRNN: {arr.size} values in {name} do not fit {self.dumps()}")
        overall = getattr(name, "global_init", None)
        parts = {key: ndarray.zeros(it, dtype=arr.dtype) for key, it in self._parts(inputs).items()}
        for key, part in parts.items():
            if key.endswith("_f_bias"):
                _fill(part, self._kwargs["forget_bias"])
            else:
                (self._init or overall or Uniform())(InitDesc(key, global_init=overall), part)
        _fill(arr, ndarray.concat(*(part.reshape(-1) for part in parts.values()), dim=0))


class Load:
    """Copies arrays of the same names from a file or a dict. `default_init` fills the others.

    >>> mx.init.Load({"arg:fc_bias": nd.ones(2)})("fc_bias", bias := nd.empty(2))
    >>> bias.tolist()
    [1.0, 1.0]
    """

    def __init__(
        self,
        param: str | os.PathLike[str] | Mapping[str, NDArray],
        default_init: Callable[[str, NDArray], None] | None = None,
        verbose: bool = False,
    ) -> None:
        saved = param if isinstance(param, Mapping) else ndarray.load(param)
        if not isinstance(saved, Mapping):
            raise _AssertionError(f"Load: the arrays in {param} have no names")
        self.param = {re.sub("^(arg|aux):", "", name): array for name, array in saved.items()}
        self.default_init, self.verbose = default_init, verbose

    def __call__(self, name: str, arr: NDArray) -> None:
        if (saved := self.param.get(name)) is not None:
            if saved.shape != arr.shape:
                raise _AssertionError(f"Load: {name} is {arr.shape}, but was {saved.shape}")
            _fill(arr, saved)
        elif self.default_init is None:
            raise _AssertionError(f"Load: nothing was saved as {name!r}; give a `default_init`")
        else:
            self.default_init(name, arr)
        if self.verbose:
            logging.info("Initialized %s by %s", name, "default" if saved is None else "loading")


class Mixed:
    """Uses the initialiser of the first regular expression that matches the start of a name.

    >>> mixed = mx.init.Mixed(["head_", ".*"], [mx.init.One(), mx.init.Normal()])
    >>> mixed("head_weight", weight := nd.empty(2))
    >>> weight.tolist()
    [1.0, 1.0]
    """

    def __init__(
        self, patterns: Sequence[str], initializers: Sequence[Callable[[str, NDArray], None]]
    ) -> None:
        if len(patterns) != len(initializers):
            raise _AssertionError(f"Mixed: {len(patterns)} patterns need as many initialisers")
        self.map = list(zip(map(re.compile, patterns), initializers, strict=True))

    def __call__(self, name: str, arr: NDArray) -> None:
        for pattern, initializer in self.map:
            if pattern.match(name):
                return initializer(name, arr)
        raise _ValueError(f"Mixed: no pattern matches {name!r}; end the list with '.*'")


_listing.hide_imports(__name__)
