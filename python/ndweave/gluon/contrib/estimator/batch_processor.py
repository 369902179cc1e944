"""What the estimator does with one batch."""

from collections.abc import Sequence
from typing import Any

from .... import autograd
from ...utils import split_and_load

__all__ = ["BatchProcessor"]


class BatchProcessor:
    """Takes batches of `(data, label)`. Subclass it for others.

    Both methods give the data, the labels, the predictions and the losses, as lists by device.
    """

    def _get_data_and_label(self, batch: Any, ctx: Sequence[Any], batch_axis: int = 0) -> Any:
        return tuple(split_and_load(part, ctx, batch_axis) for part in batch[:2])

    def _forward(self, estimator: Any, net: Any, loss: Any, batch: Any, batch_axis: int) -> Any:
        data, labels = self._get_data_and_label(batch, estimator.context, batch_axis)
        predictions = list(map(net, data))
        return data, labels, predictions, list(map(loss, predictions, labels))

    def evaluate_batch(self, estimator: Any, val_batch: Any, batch_axis: int = 0) -> Any:
        """The forward pass of validation."""
        return self._forward(
            estimator, estimator.val_net, estimator.val_loss, val_batch, batch_axis
        )

    def fit_batch(self, estimator: Any, train_batch: Any, batch_axis: int = 0) -> Any:
        """The forward and the backward pass. A handler takes the step."""
        with autograd.record():
            found = self._forward(estimator, estimator.net, estimator.loss, train_batch, batch_axis)
        autograd.backward(found[-1])
        return found
