"""The events of a training loop. A handler inherits from each that it wants.

Handlers run in the order of their `priority`, which is 0 by default.
"""

from typing import Any


class EventHandler:
    """The base of all handlers."""


class TrainBegin(EventHandler):
    """Is called before the first epoch."""

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any: ...


class TrainEnd(EventHandler):
    """Is called after the last epoch."""

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any: ...


class EpochBegin(EventHandler):
    """Is called before each epoch."""

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any: ...


class EpochEnd(EventHandler):
    """Is called after each epoch. A true result ends the training."""

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any: ...


class BatchBegin(EventHandler):
    """Is called before each batch, with the keyword `batch`."""

    def batch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any: ...


class BatchEnd(EventHandler):
    """Is called with `batch`, `pred`, `label` and `loss`. A true result ends the epoch."""

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> Any: ...


class Counting(TrainBegin, BatchEnd, EpochEnd):
    """Counts the batches and the epochs that have ended."""

    current_batch = current_epoch = 0

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        self.current_batch = self.current_epoch = 0

    def _is_due(self, count: str, period: int | None) -> bool:
        """Counts one more batch or epoch, and says whether that ends a period."""
        setattr(self, count, done := getattr(self, count) + 1)
        return bool(period and done % period == 0)
