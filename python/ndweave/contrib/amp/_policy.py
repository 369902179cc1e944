"""The dtype in which each operator runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from ... import _core
from ..._table import OPERATORS
from ...base import _ValueError

# An operator, one of its attributes, and the values with which it runs in float32.
Conditions = Sequence[tuple[str, str, Sequence[str]]]

_LOW = "Convolution Deconvolution FullyConnected RNN"
_FULL = """exp expm1 log log10 log1p log2 square reciprocal rsqrt rcbrt cosh sinh tan arccos arcsin
    erfinv gamma gammaln broadcast_power _power _power_scalar _rpower_scalar sum nansum prod nanprod
    mean norm moments softmax softmin log_softmax SoftmaxActivation SoftmaxOutput smooth_l1
    softmax_cross_entropy LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput
    SVMOutput CTCLoss MakeLoss make_loss InstanceNorm LayerNorm GroupNorm L2Normalization LRN topk
    argsort argmax argmin _contrib_box_nms _contrib_box_iou _contrib_MultiBoxTarget
    _contrib_MultiBoxDetection _contrib_MultiBoxPrior"""
# These lose nothing in 16 bits, and only their first input need have that dtype.
_EITHER = """Activation BatchNorm Dropout Flatten Pooling Reshape SliceChannel SwapAxis Pad relu
    sigmoid tanh clip expand_dims squeeze transpose slice slice_axis reverse tile
    repeat BlockGrad"""


def low_dtype(function: str, dtype: Any) -> str:
    if (name := _core.dtype_name(dtype)) not in ("float16", "bfloat16"):
        raise _ValueError(f"{function}: `target_dtype` is 'float16' or 'bfloat16', not {name!r}")
    return name


def list_lp16_ops(target_dtype: Any) -> list[str]:
    """The operators whose inputs are cast to 16 bits by default."""
    low_dtype("list_lp16_ops", target_dtype)
    return _LOW.split()


def list_fp32_ops(target_dtype: Any) -> list[str]:
    """The operators whose inputs are cast to float32 by default."""
    low_dtype("list_fp32_ops", target_dtype)
    return _FULL.split()


def list_lp16_fp32_ops(target_dtype: Any) -> list[str]:
    """The operators that a converted symbol runs in whichever dtype their input has."""
    low_dtype("list_lp16_fp32_ops", target_dtype)
    return _EITHER.split()


def list_conditional_fp32_ops(target_dtype: Any) -> Conditions:
    """The operators that run in float32 when an attribute has one of certain values."""
    low_dtype("list_conditional_fp32_ops", target_dtype)
    return [("Activation", "act_type", ["softrelu"]), ("LeakyReLU", "act_type", ["elu", "selu"])]


def _all_names(names: Sequence[str]) -> set[str]:
    if unknown := [name for name in names if name not in OPERATORS]:
        raise _ValueError(f"amp: there are no operators {unknown}")
    return {alias for name in names for alias in OPERATORS[name]._names}


class Policy:
    """The lists of operators, each under all its names. None stands for the default list."""

    def __init__(
        self,
        dtype: str,
        low: Sequence[str] | None,
        full: Sequence[str] | None,
        conditions: Conditions | None,
    ) -> None:
        self.dtype, asked = dtype, _all_names(low or ())
        if both := asked & _all_names(full or ()):
            raise _ValueError(f"amp: {sorted(both)} cannot run both in {dtype} and in float32")
        self.full = _all_names(_FULL.split() if full is None else full) - asked
        self.low = (_all_names(_LOW.split()) if low is None else asked) - self.full
        self.either = _all_names(_EITHER.split())
        given = list_conditional_fp32_ops(dtype) if conditions is None else conditions
        self.conditions = {it: rule for name, *rule in given for it in _all_names([name])}

    def dtype_of(self, operator: str, attributes: Mapping[str, Any]) -> str | None:
        """The dtype to cast this call's inputs to, if any."""
        if operator in self.conditions:
            key, values = self.conditions[operator]
            if str(attributes.get(str(key))) in values:
                return "float32"
        return self.dtype if operator in self.low else "float32" if operator in self.full else None
