"""Metrics that are a function of statistics, such as a confusion matrix, which batches add to."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base import _ValueError
from ._averages import classes, flat_labels
from ._base import EvalMetric, Names, Values, alias, check_label_shapes, pairs, register, values_of

__all__ = ["F1", "MCC", "PCC", "PearsonCorrelation"]


class _Pooled(EvalMetric):
    """With the average 'micro' it scores all samples together, and with 'macro' each update."""

    metrics: Any
    _overall: Any

    def __init__(self, name: str, output_names: Names, label_names: Names, average: str) -> None:
        if average not in ("macro", "micro"):
            raise _ValueError(f"{name}: `average` is 'macro' or 'micro', not {average!r}")
        self.average = average
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def _empty(self) -> Any:
        """The statistics of no samples. Statistics have `total_examples` and `merged`."""
        raise NotImplementedError

    def _measure(self, label: Any, pred: Any) -> Any:
        raise NotImplementedError

    def _score(self, statistics: Any) -> float:
        raise NotImplementedError

    def update(self, labels: Any, preds: Any) -> None:
        batch = self._empty()
        for label, pred in pairs(labels, preds):
            batch = batch.merged(self._measure(label, pred))
        if self.average == "macro":
            self._add(self._score(batch), 1)
            return
        self.metrics, self._overall = self.metrics.merged(batch), self._overall.merged(batch)
        self.num_inst, self.global_num_inst = (
            self.metrics.total_examples,
            self._overall.total_examples,
        )
        self.sum_metric = self._score(self.metrics) * self.num_inst
        self.global_sum_metric = self._score(self._overall) * self.global_num_inst

    def reset(self) -> None:
        super().reset()
        self.metrics = self._overall = self._empty()

    def reset_local(self) -> None:
        super().reset_local()
        self.metrics = self._empty()


class _Confusion(NamedTuple):
    """How often each label, by row, got each prediction, by column. Class 1 is the positive one."""

    counts: Values

    def merged(self, other: "_Confusion") -> "_Confusion":
        size = max(len(self.counts), len(other.counts))
        first, second = (np.pad(it.counts, (0, size - len(it.counts))) for it in (self, other))
        return _Confusion(first + second)

    @property
    def total_examples(self) -> int:
        return int(self.counts.sum())

    @property
    def precision(self) -> float:
        return float(self.counts[1, 1] / max(self.counts[:, 1].sum(), 1))

    @property
    def recall(self) -> float:
        return float(self.counts[1, 1] / max(self.counts[1].sum(), 1))

    @property
    def fscore(self) -> float:
        return float(2 * self.counts[1, 1] / max(self.counts[1].sum() + self.counts[:, 1].sum(), 1))

    @property
    def correlation(self) -> float:
        """Matthews's coefficient, which is NaN if all labels or all predictions are the same."""
        counts = self.counts.astype(float)
        total, labels, chosen = counts.sum(), counts.sum(1), counts.sum(0)
        spread = (total**2 - labels @ labels) * (total**2 - chosen @ chosen)
        agreement = total * counts.trace() - labels @ chosen
        return float(agreement / math.sqrt(spread)) if spread else math.nan


class _Classes(_Pooled):
    _is_binary = True

    def _empty(self) -> Any:
        return _Confusion(np.zeros((2, 2), np.int64))

    def _measure(self, label: Any, pred: Any) -> Any:
        chosen = classes(pred, label)
        wanted = flat_labels(self, label, chosen.size)
        if self._is_binary:
            if len(kinds := np.unique(wanted)) > 2:
                raise _ValueError(f"{self.name}: there can be two classes, not {kinds}; see PCC")
            wanted, chosen = (wanted == 1).astype(int), (chosen == 1).astype(int)
        elif (lowest := min(wanted.min(initial=0), chosen.min(initial=0))) < 0:
            raise _ValueError(f"{self.name}: classes count from 0, but there is {lowest}")
        size = max(wanted.max(initial=1), chosen.max(initial=1)) + 1
        return _Confusion(
            np.bincount(wanted * size + chosen, minlength=size**2).reshape(size, size)
        )


@register
class F1(_Classes):
    """The harmonic mean of the precision and the recall of class 1, among two classes.

    With the `average` 'micro' it scores all samples together, and with 'macro' each update.

    >>> metric = mx.metric.F1(average="micro")
    >>> metric.update(nd.array([1, 1, 1]), nd.array([[0, 1], [1, 0], [1, 0]]))
    >>> metric.get(), metric.metrics.precision
    (('f1', 0.5), 1.0)
    """

    def __init__(
        self,
        name: str = "f1",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)
        self._kwargs |= {} if average == "macro" else {"average": average}

    def _score(self, statistics: _Confusion) -> float:
        return statistics.fscore


@register
class MCC(F1):
    """Matthews's correlation of two classes, or 0 if undefined. `average` is as in `F1`."""

    def __init__(
        self,
        name: str = "mcc",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, statistics: _Confusion) -> float:
        return 0.0 if math.isnan(score := statistics.correlation) else score


@register
class PCC(_Classes):
    """Matthews's correlation of any number of classes, over all samples together."""

    _is_binary = False

    def __init__(
        self,
        name: str = "pcc",
        output_names: Names = None,
        label_names: Names = None,
        has_global_stats: bool = True,
    ) -> None:
        super().__init__(name, output_names, label_names, "micro")
        self._has_global_stats = has_global_stats

    def _score(self, statistics: _Confusion) -> float:
        return statistics.correlation


class _Moments(NamedTuple):
    """The means of the labels and the predictions, and the sums of products of their deviations."""

    total_examples: int
    means: Values
    products: Values

    def merged(self, other: "_Moments") -> "_Moments":
        count, gap = self.total_examples + other.total_examples, other.means - self.means
        share = other.total_examples / max(count, 1)
        between = np.outer(gap, gap) * self.total_examples * share
        return _Moments(count, self.means + gap * share, self.products + other.products + between)


@register
@alias("pearsonr")
class PearsonCorrelation(_Pooled):
    """Pearson's correlation of the elements of labels and predictions. `average` is as in `F1`."""

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: Names = None,
        label_names: Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)
        self._kwargs |= {} if average == "macro" else {"average": average}

    def update(self, labels: Any, preds: Any) -> None:
        # Each output counts as a batch of its own.
        for label, pred in pairs(labels, preds):
            super().update([label], [pred])

    def _empty(self) -> Any:
        return _Moments(0, np.zeros(2), np.zeros((2, 2)))

    def _measure(self, label: Any, pred: Any) -> Any:
        both = np.array(
            [values_of(it).ravel() for it in check_label_shapes(label, pred, shape=True)], float
        )
        means = both.sum(1) / max(both.shape[1], 1)
        deviations = both - means[:, None]
        return _Moments(both.shape[1], means, deviations @ deviations.T)

    def _score(self, statistics: _Moments) -> float:
        spread = statistics.products[0, 0] * statistics.products[1, 1]
        return float(statistics.products[0, 1] / math.sqrt(spread)) if spread else math.nan
