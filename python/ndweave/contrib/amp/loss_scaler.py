"""The factor that keeps small gradients from vanishing in float16."""

from collections.abc import Iterable
from typing import Any

from ... import ndarray as nd

__all__ = ["LossScaler"]


def gradients_of(params: Iterable[Any]) -> list[Any]:
    ready = (it for it in params if it.grad_req != "null" and it._data is not None)
    return [gradient for parameter in ready for gradient in parameter.list_grad()]


class LossScaler:
    """A power of two, which is halved at each overflow and doubled after 2000 steps without one."""

    def __init__(self) -> None:
        self._loss_scale, self._max_loss_scale = 2.0**16, 2.0**24
        self._scale_seq_len, self._unskipped = 2000, 0

    @property
    def loss_scale(self) -> float:
        """The factor for the next loss."""
        return self._loss_scale

    def has_overflow(self, params: Iterable[Any]) -> bool:
        """Whether any gradient of these parameters is not finite. It also adjusts the factor."""
        values = (it if it.stype == "default" else it.data for it in gradients_of(params))
        checks = [nd.all_finite(it.as_nd_ndarray()) for it in values]
        overflows = not all(check.item() for check in checks)
        self._unskipped = 0 if overflows else self._unskipped + 1
        if overflows:
            self._loss_scale /= 2
        elif self._unskipped % self._scale_seq_len == 0:
            self._loss_scale = min(self._loss_scale * 2, self._max_loss_scale)
        return overflows
