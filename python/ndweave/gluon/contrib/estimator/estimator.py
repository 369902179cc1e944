"""`Estimator`: the loop over epochs and batches."""

import copy
import logging
import string
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from .... import metric
from ....base import _as_list, _AssertionError, _ValueError
from ....context import Context, cpu, gpu, num_gpus
from ...data import DataLoader
from ...loss import Loss, SoftmaxCrossEntropyLoss
from ...trainer import Trainer
from . import event_handler as events
from .batch_processor import BatchProcessor
from .utils import _check_metrics

__all__ = ["Estimator"]

_EVENTS = {
    "train_begin": events.TrainBegin,
    "epoch_begin": events.EpochBegin,
    "batch_begin": events.BatchBegin,
    "batch_end": events.BatchEnd,
    "epoch_end": events.EpochEnd,
    "train_end": events.TrainEnd,
}


def _checked(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise _ValueError(f"Estimator: `{name}` must be a {kind.__name__}, not {value!r}")
    return value


def _with_defaults(given: Any, defaults: Sequence[Any]) -> list[Any]:
    """The handlers in the order of their priority, with each default whose kind is not given."""
    handlers = [_checked("event_handlers", it, events.EventHandler) for it in _as_list(given or [])]
    handlers += [it for it in defaults if not any(isinstance(own, type(it)) for own in handlers)]
    return sorted(handlers, key=lambda handler: getattr(handler, "priority", 0))


class Estimator:
    """Trains `net` on `loss`, and initialises any of its parameters that are not.

    The loss is always among the metrics, whose names get 'training ' or 'validation ' before them.

    >>> from ndweave.gluon.contrib.estimator import Estimator
    >>> net = mx.gluon.nn.Dense(2)
    >>> net.initialize()
    >>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 5})
    >>> model = Estimator(net, mx.gluon.loss.SoftmaxCELoss(), trainer=trainer, context=mx.cpu())
    >>> model.logger.setLevel("WARNING")
    >>> samples = mx.gluon.data.ArrayDataset(nd.eye(2), nd.arange(2))
    >>> model.fit(mx.gluon.data.DataLoader(samples, 2), epochs=3)
    >>> model.train_metrics[0].get()[0], float(model.train_metrics[0].get()[1])
    ('training accuracy', 1.0)
    """

    def __init__(
        self,
        net: Any,
        loss: Loss,
        train_metrics: Any = None,
        val_metrics: Any = None,
        initializer: Any = None,
        trainer: Trainer | None = None,
        context: Context | Sequence[Context] | None = None,
        val_net: Any = None,
        val_loss: Loss | None = None,
        batch_processor: BatchProcessor | None = None,
    ) -> None:
        self.net, self.val_net = net, net if val_net is None else val_net
        self.loss = _checked("loss", loss, Loss)
        self.val_loss = _checked("val_loss", val_loss or loss, Loss)
        processor = batch_processor or BatchProcessor()
        self.batch_processor = _checked("batch_processor", processor, BatchProcessor)
        self._set_metrics(_check_metrics(train_metrics), _check_metrics(val_metrics))
        self.logger = logging.Logger("Estimator", logging.INFO)
        self.logger.addHandler(logging.StreamHandler(sys.stdout))
        self.context = self._check_context(context)
        self._initialize(initializer)
        if trainer is None:
            warnings.warn("No trainer specified, so SGD runs at the rate 0.001", stacklevel=2)
            trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": 0.001})
        self.trainer = _checked("trainer", trainer, Trainer)
        self.max_epoch: int | None = None
        self.max_batch: int | None = None
        self.batch_axis = 0

    def _set_metrics(self, training: list[Any], validation: list[Any]) -> None:
        if not training and isinstance(self.loss, SoftmaxCrossEntropyLoss):
            training.append(metric.Accuracy())
        validation = validation or copy.deepcopy(training)
        groups = {"training": (training, self.loss), "validation": (validation, self.val_loss)}
        for stage, (metrics, loss) in groups.items():
            if not any(isinstance(it, metric.Loss) for it in metrics):
                metrics.append(metric.Loss(loss.name.rstrip(string.digits)))
            for each in metrics:
                each.name = f"{stage} {each.name.removeprefix('training ')}"
        self.train_metrics, self.val_metrics = training, validation

    def _check_context(self, context: Any) -> list[Context]:
        if context is None:
            return [gpu() if num_gpus() else cpu()]
        contexts = [_checked("context", it, Context) for it in _as_list(context)]
        if any(it.device_type == "gpu" and it.device_id >= num_gpus() for it in contexts):
            raise _AssertionError(f"Estimator: there are {num_gpus()} GPUs, too few for {contexts}")
        return contexts

    def _initialize(self, initializer: Any) -> None:
        parameters = self.net.collect_params().values()
        waiting = [it for it in parameters if it._data is None and not it._deferred_init]
        if initializer and not waiting:
            warnings.warn("Network already fully initialized, so it stays as it is", stacklevel=3)
        for parameter in waiting:
            parameter.initialize(None, self.context, initializer)

    def _prepare_default_handlers(self, val_data: Any, event_handlers: Any) -> list[Any]:
        defaults = [events.GradientUpdateHandler(), events.MetricHandler(self.train_metrics)]
        defaults += [events.ValidationHandler(val_data, self.evaluate)] * (val_data is not None)
        defaults += [events.StoppingHandler(), events.LoggingHandler(metrics=self.train_metrics)]
        handlers = _with_defaults(event_handlers, defaults)
        known = set(map(id, self.train_metrics + self.val_metrics))
        for handler in handlers:
            watched = [*getattr(handler, "metrics", ()), getattr(handler, "monitor", None)]
            if any(isinstance(it, metric.EvalMetric) and id(it) not in known for it in watched):
                raise _ValueError(
                    f"{type(handler).__name__} watches a metric that nothing updates; use those "
                    "in the estimator's train_metrics and val_metrics"
                )
        return handlers

    def _categorize_handlers(self, event_handlers: Sequence[Any]) -> tuple[list[Any], ...]:
        kinds = _EVENTS.values()
        return tuple([it for it in event_handlers if isinstance(it, kind)] for kind in kinds)

    def _announcer(self, handlers: Sequence[Any]) -> Callable[..., bool]:
        """A function that tells every handler of an event, and says whether any wants to stop."""
        by_event = dict(zip(_EVENTS, self._categorize_handlers(handlers), strict=True))
        return lambda event, **details: any(
            [getattr(handler, event)(self, **details) for handler in by_event[event]]
        )

    def _epoch(self, data: Any, run: Any, announce: Callable[..., bool], batch_axis: int) -> bool:
        announce("epoch_begin")
        for batch in data:
            announce("batch_begin", batch=batch)
            _, label, pred, loss = run(self, batch, batch_axis)
            if announce("batch_end", batch=batch, pred=pred, label=label, loss=loss):
                break
        return announce("epoch_end")

    def evaluate(self, val_data: Any, batch_axis: int = 0, event_handlers: Any = None) -> None:
        """Computes `val_metrics` over a `DataLoader`."""
        _checked("val_data", val_data, DataLoader)
        metrics = self.val_metrics
        defaults = [events.MetricHandler(metrics), events.LoggingHandler(metrics=metrics)]
        announce = self._announcer(_with_defaults(event_handlers, defaults))
        self._epoch(val_data, self.batch_processor.evaluate_batch, announce, batch_axis)

    def fit(
        self,
        train_data: Any,
        val_data: Any = None,
        epochs: int | None = None,
        event_handlers: Any = None,
        batches: int | None = None,
        batch_axis: int = 0,
    ) -> None:
        """Trains on a `DataLoader` for some `epochs` or `batches`, validating after each epoch."""
        _checked("train_data", train_data, DataLoader)
        if (epochs is None) == (batches is None) or (epochs or batches or 0) < 1:
            raise _ValueError(f"fit: give either epochs or batches, not {epochs} and {batches}")
        if batches and not len(train_data):
            raise _ValueError("fit: `train_data` has no batches")
        self.max_epoch, self.max_batch, self.batch_axis = epochs, batches, batch_axis
        announce = self._announcer(self._prepare_default_handlers(val_data, event_handlers))
        announce("train_begin")
        # A run that resumes may have nothing left to do.
        is_done = not (self.max_epoch or self.max_batch)
        while not is_done:
            is_done = self._epoch(train_data, self.batch_processor.fit_batch, announce, batch_axis)
        announce("train_end")
