"""Checks that the estimator and its handlers share."""

import math
from typing import Any

from .... import metric
from ....base import _ValueError


def _check_metrics(metrics: Any) -> list[Any]:
    """A new list of single metrics."""
    if isinstance(metrics, metric.CompositeEvalMetric | list | tuple):
        parts: Any = getattr(metrics, "metrics", metrics)
        return [single for part in parts for single in _check_metrics(part)]
    if not isinstance(metrics, metric.EvalMetric | None):
        raise _ValueError(f"expected metrics, such as mx.metric.Accuracy(), not {metrics!r}")
    return [] if metrics is None else [metrics]


class Record:
    """The best value that a metric has had. In the mode 'auto', accuracy and F1 should rise."""

    def __init__(self, monitor: Any, mode: str, margin: float = 0) -> None:
        if not isinstance(monitor, metric.EvalMetric) or mode not in ("auto", "min", "max"):
            raise _ValueError(
                "expected one of the estimator's metrics, and the mode 'auto', 'min' or 'max', "
                f"not {monitor!r} and {mode!r}"
            )
        name = str(monitor.name).lower()
        rises = mode == "max" or (mode == "auto" and ("acc" in name or "f1" in name))
        self._monitor, self._sign, self._margin = monitor, 1 if rises else -1, margin
        self.reset()

    def reset(self, best: float | None = None) -> None:
        self.best = -self._sign * math.inf if best is None else best

    def is_beaten(self) -> bool:
        """Whether the metric is now better, in which case that is the new record."""
        value = self._monitor.get()[1]
        if is_better := bool(self._sign * (value - self.best) > self._margin):
            self.best = value
        return is_better
