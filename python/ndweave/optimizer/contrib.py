"""The optimiser that MXNet keeps among its contributed parts."""

from typing import Any

from .. import _listing
from .. import ndarray as nd
from .._core import NDArray
from ..base import _ValueError
from ._base import Index, Optimizer, bound, register

__all__ = ["GroupAdaGrad"]


@register
class GroupAdaGrad(Optimizer):
    """AdaGrad with one history for each row of a matrix, such as an embedding. It has no decay."""

    def __init__(self, eps: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Index, weight: NDArray) -> Any:
        if weight.ndim != 2:
            raise _ValueError(
                f"GroupAdaGrad: weights must be a matrix, not of shape {weight.shape}"
            )
        return nd.zeros((len(weight), 1), weight.context, weight.dtype, stype=weight.stype)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        if wd:
            raise _ValueError(f"GroupAdaGrad: `wd` must be 0, not {wd}; AdaGrad has a decay")
        options = self.rescale_grad, bound(self.clip_gradient), self.float_stable_eps
        nd.contrib.group_adagrad_update(weight, grad, state, lr, *options, out=weight)


_listing.hide_imports(__name__)
