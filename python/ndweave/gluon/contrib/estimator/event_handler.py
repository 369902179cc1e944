"""Handlers that take the step, keep metrics, validate, log, save and stop."""

import math
import time
from collections.abc import Callable
from typing import Any

from .... import metric
from ....base import _as_list, _ValueError
from ._checkpoints import CheckpointHandler
from ._events import BatchBegin, BatchEnd, Counting, EpochBegin, EpochEnd, TrainBegin, TrainEnd
from ._events import EventHandler as EventHandler
from .utils import Record, _check_metrics

__all__ = [
    "BatchBegin",
    "BatchEnd",
    "CheckpointHandler",
    "EarlyStoppingHandler",
    "EpochBegin",
    "EpochEnd",
    "GradientUpdateHandler",
    "LoggingHandler",
    "MetricHandler",
    "StoppingHandler",
    "TrainBegin",
    "TrainEnd",
    "ValidationHandler",
]


class GradientUpdateHandler(BatchEnd):
    """Takes the trainer's step after each batch."""

    def __init__(self, priority: float = -2000) -> None:
        self.priority = priority

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        estimator.trainer.step(sum(len(part) for part in _as_list(kwargs["loss"])))


class MetricHandler(EpochBegin, BatchEnd):
    """Resets metrics before each epoch, and updates them after each batch."""

    def __init__(self, metrics: Any, priority: float = -1000) -> None:
        self.metrics, self.priority = _check_metrics(metrics), priority

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        for each in self.metrics:
            each.reset()

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        for each in self.metrics:
            each.update(
                kwargs["label"], kwargs["loss" if isinstance(each, metric.Loss) else "pred"]
            )


class ValidationHandler(Counting):
    """Calls `eval_fn`, which is usually the estimator's `evaluate`, every few epochs or batches."""

    def __init__(
        self,
        val_data: Any,
        eval_fn: Callable[..., object],
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        priority: float = -1000,
        event_handlers: Any = None,
    ) -> None:
        self.val_data, self.eval_fn, self.event_handlers = val_data, eval_fn, event_handlers
        self.epoch_period, self.batch_period, self.priority = epoch_period, batch_period, priority

    def _validate(self, estimator: Any) -> None:
        options = {"batch_axis": estimator.batch_axis, "event_handlers": self.event_handlers}
        self.eval_fn(val_data=self.val_data, **options)

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self._is_due("current_batch", self.batch_period):
            self._validate(estimator)

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self._is_due("current_epoch", self.epoch_period):
            self._validate(estimator)


class StoppingHandler(Counting):
    """Stops after the `epochs` or the `batches` that `fit` was given."""

    def __init__(self, max_epoch: int | None = None, max_batch: int | None = None) -> None:
        self.max_epoch, self.max_batch, self.stop_training = max_epoch, max_batch, False

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        super().train_begin(estimator)
        self.max_epoch, self.max_batch = estimator.max_epoch, estimator.max_batch
        self.stop_training = False

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        self.stop_training |= self._is_due("current_batch", self.max_batch)
        return self.stop_training

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        self.stop_training |= self._is_due("current_epoch", self.max_epoch)
        return self.stop_training


class EarlyStoppingHandler(TrainBegin, EpochEnd, TrainEnd):
    """Stops once `monitor` has not improved by more than `min_delta` for `patience` epochs."""

    def __init__(
        self,
        monitor: Any,
        min_delta: float = 0,
        patience: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
    ) -> None:
        self.monitor, self.patience, self.baseline = monitor, patience, baseline
        self._record = Record(monitor, mode, min_delta)
        self.train_begin(None)

    @property
    def best(self) -> float:
        """The best value so far."""
        return self._record.best

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.wait = self.stopped_epoch = self.current_epoch = 0
        self.stop_training = False
        self._record.reset(self.baseline)

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> bool:
        # A metric has no value until its first validation.
        if self.monitor.num_inst:
            self.wait = 0 if self._record.is_beaten() else self.wait + 1
        if self.wait >= max(self.patience, 1):
            self.stopped_epoch, self.stop_training = self.current_epoch, True
        self.current_epoch += 1
        return self.stop_training

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self.stop_training:
            name = self.monitor.name
            estimator.logger.info(
                f"[Epoch {self.stopped_epoch}] Stopped, as {name} did not improve"
            )


class LoggingHandler(TrainBegin, TrainEnd, EpochBegin, EpochEnd, BatchBegin, BatchEnd):
    """Logs times and metrics after each epoch, and with a number every `log_interval` batches."""

    def __init__(
        self, log_interval: int | str = "epoch", metrics: Any = None, priority: float = math.inf
    ) -> None:
        if log_interval != "epoch" and not (isinstance(log_interval, int) and log_interval > 0):
            raise _ValueError(f"`log_interval` is 'epoch' or a count from 1, not {log_interval!r}")
        self.log_interval, self.priority = log_interval, priority
        self.metrics = _check_metrics(metrics)
        self.batch_index = self.current_epoch = self.processed_samples = 0
        self.train_start = self.epoch_start = self.interval_start = time.monotonic()

    def _values(self) -> str:
        pairs = (pair for each in self.metrics for pair in each.get_name_value())
        return ", ".join(f"{name}: {value:.4f}" for name, value in pairs)

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.batch_index = self.current_epoch = self.processed_samples = 0
        self.train_start = time.monotonic()
        name, rate = type(estimator.trainer.optimizer).__name__, estimator.trainer.learning_rate
        estimator.logger.info(f"Training begins, with {name} at the learning rate {rate:.4g}")

    def train_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        seconds, epochs = time.monotonic() - self.train_start, self.current_epoch
        estimator.logger.info(f"Trained {epochs} epochs in {seconds:.0f}s, {self._values()}")

    def epoch_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        self.epoch_start = self.interval_start = time.monotonic()

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        seconds, epoch = time.monotonic() - self.epoch_start, self.current_epoch
        estimator.logger.info(f"[Epoch {epoch}] Finished in {seconds:.3f}s, {self._values()}")
        self.current_epoch, self.batch_index = epoch + 1, 0

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(self.log_interval, int):
            self.processed_samples += len(kwargs["batch"][0])
            if self.batch_index % self.log_interval == 0:
                start, self.interval_start = self.interval_start, time.monotonic()
                estimator.logger.info(
                    f"[Epoch {self.current_epoch}][Batch {self.batch_index}]"
                    f"[Samples {self.processed_samples}] "
                    f"time/interval: {self.interval_start - start:.3f}s {self._values()}"
                )
        self.batch_index += 1
