"""Metrics that are a mean over samples or over batches."""

import math
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import NDArray
from ..base import _ValueError
from ._base import EvalMetric, Names, Values, alias, listed, pairs, register, values_of

__all__ = ["MAE", "MSE", "RMSE", "Accuracy", "Caffe", "CrossEntropy", "Loss"]
__all__ += ["NegativeLogLikelihood", "Perplexity", "TopKAccuracy", "Torch"]


def floats(array: Any) -> Values:
    """The values as float32 or wider, in which sums and differences do not overflow."""
    values = values_of(array)
    return values.astype(np.result_type(values, np.float32), copy=False)


def flat_labels(metric: EvalMetric, label: Any, count: int) -> Values:
    """The labels as a vector of integers, one for each of `count` predictions."""
    if (labels := values_of(label)).size != count:
        found = f"{count} predictions, but labels of the shape {labels.shape}"
        raise _ValueError(f"{type(metric).__name__}: there are {found}")
    return labels.ravel().astype(np.int64)


def classes(pred: Any, label: Any, axis: int = 1) -> Values:
    """The predicted classes as a vector. An array with the labels' shape holds classes already."""
    if pred.shape != label.shape and pred.ndim > 1:
        pred = pred.argmax(axis)
    return values_of(pred).ravel().astype(np.int64)


@register
@alias("acc")
class Accuracy(EvalMetric):
    """The share of the samples whose greatest score along `axis` is at the label."""

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis, has_global_stats=True)
        self.axis = axis

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            chosen = classes(pred, label, self.axis)
            self._add(int((chosen == flat_labels(self, label, chosen.size)).sum()), chosen.size)


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(EvalMetric):
    """The share of the samples whose label is among the `top_k` greatest scores of the last axis.

    >>> metric = mx.metric.TopKAccuracy(2)
    >>> metric.update(nd.array([1, 0]), nd.array([[1, 2, 3], [1, 2, 3]]))
    >>> metric.get()
    ('top_k_accuracy_2', 0.5)
    """

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if top_k < 1:
            raise _ValueError(f"TopKAccuracy: `top_k` must be at least 1, not {top_k}")
        name = name.removesuffix(f"_{top_k}") + f"_{top_k}"
        super().__init__(name, output_names, label_names, top_k=top_k, has_global_stats=True)
        self.top_k = top_k

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            scores = floats(pred).reshape(-1, pred.shape[-1])
            k = min(self.top_k, scores.shape[1])
            best = np.argpartition(scores, -k)[:, -k:]
            self._add(int((best == flat_labels(self, label, len(best))[:, None]).sum()), len(best))


@register
class Perplexity(EvalMetric):
    """The exponential of the mean cross-entropy, over the labels other than `ignore_label`."""

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(
            name, output_names, label_names, ignore_label=ignore_label, has_global_stats=True
        )
        self.ignore_label, self.axis = ignore_label, axis
        if axis != -1:
            self._kwargs["axis"] = axis

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            pred = pred.as_nd_ndarray() if isinstance(pred, NDArray) else nd.array(pred)
            shape = np.delete(pred.shape, self.axis)
            wanted = flat_labels(self, label, int(shape.prod()))
            # Only the labels' probabilities leave the device, not those of the whole vocabulary.
            places = nd.array(wanted.reshape(shape), pred.context, "int64")
            chances = floats(nd.pick(pred, places, axis=self.axis)).ravel()
            if self.ignore_label is not None:
                chances = chances[wanted != self.ignore_label]
            self._add(-float(np.log(np.maximum(chances, 1e-10)).sum(dtype=float)), chances.size)

    def _value(self, total: Any, count: Any) -> Any:
        return math.exp(total / count) if count else math.nan


@register
@alias("ce")
class CrossEntropy(EvalMetric):
    """The mean of `-log(p + eps)`, where `p` is the probability that a row gives to its label."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, eps=eps, has_global_stats=True)
        self.eps = eps

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in pairs(labels, preds):
            wanted = flat_labels(self, label, len(pred))
            chances = floats(pred)[np.arange(wanted.size), wanted]
            self._add(-float(np.log(chances + self.eps).sum(dtype=float)), wanted.size)


@register
@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    """`CrossEntropy` under another name."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


class _Error(EvalMetric):
    """A function of the differences in each batch, with equal weight for every batch."""

    def _of_batch(self, differences: Values) -> Any:
        raise NotImplementedError

    def update(self, labels: Any, preds: Any) -> None:
        for pair in pairs(labels, preds):
            # A vector stands for a column, so that it is not broadcast against one.
            label, pred = (it[:, None] if it.ndim == 1 else it for it in map(floats, pair))
            self._add(float(self._of_batch(label - pred)), 1)


@register
class MAE(_Error):
    """The mean over the batches of their mean absolute error."""

    def __init__(
        self, name: str = "mae", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def _of_batch(self, differences: Values) -> Any:
        return np.abs(differences).mean()


@register
class MSE(_Error):
    """The mean over the batches of their mean squared error."""

    def __init__(
        self, name: str = "mse", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def _of_batch(self, differences: Values) -> Any:
        return np.square(differences).mean()


@register
class RMSE(_Error):
    """The mean over the batches of the root of their mean squared error."""

    def __init__(
        self, name: str = "rmse", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def _of_batch(self, differences: Values) -> Any:
        return np.sqrt(np.square(differences).mean())


@register
class Loss(EvalMetric):
    """The mean of the elements of the predictions, which are losses. It ignores the labels."""

    def __init__(
        self, name: str = "loss", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: Any, preds: Any) -> None:
        for losses in map(values_of, listed(preds)):
            self._add(float(losses.sum(dtype=float)), losses.size)


@register
class Torch(Loss):
    """`Loss` under another name."""

    def __init__(
        self, name: str = "torch", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)


@register
class Caffe(Loss):
    """`Loss` under another name."""

    def __init__(
        self, name: str = "caffe", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)
