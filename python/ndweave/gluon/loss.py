"""Losses. Each gives a value for each sample along `batch_axis`, the mean over its other axes.

`weight` scales a whole loss. A call's `sample_weight` broadcasts to the values before that mean.

>>> mx.gluon.loss.L1Loss()(nd.array([[1, 3], [0, 0]]), nd.zeros((2, 2))).tolist()
[2.0, 0.0]
"""

import math
from typing import Any

from .. import ndarray
from ..base import _AssertionError
from ._dialects import any_dialect, in_dialect, index_mode, is_np
from .block import HybridBlock

__all__ = [
    "CTCLoss",
    "CosineEmbeddingLoss",
    "HingeLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "L2Loss",
    "LogisticLoss",
    "Loss",
    "PoissonNLLLoss",
    "SDMLLoss",
    "SigmoidBCELoss",
    "SigmoidBinaryCrossEntropyLoss",
    "SoftmaxCELoss",
    "SoftmaxCrossEntropyLoss",
    "SquaredHingeLoss",
    "TripletLoss",
]

# Keeps a logarithm or a quotient finite.
_TINY = 1e-12


def _apply_weighting(F: Any, loss: Any, weight: Any = None, sample_weight: Any = None) -> Any:
    """The loss times either weight that is given."""
    if sample_weight is not None:
        loss = in_dialect(F.broadcast_mul(*in_dialect((loss, sample_weight), False)), is_np(loss))
    return loss if weight is None else loss * weight


def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return in_dialect(F.reshape_like(*in_dialect((x, y), False)), is_np(x))


def _logistic(F: Any, logit: Any, positive: Any, negative: Any) -> Any:
    """Each term is small where it is right, so nothing cancels, and there is no corner at 0."""
    softplus = [F.Activation(it, act_type="softrelu") for it in (-logit, logit)]
    return positive * softplus[0] + negative * softplus[1]


def _choice(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise _AssertionError(f"`{name}` must be one of {list(choices)}, not {value!r}")
    return value


class Loss(HybridBlock):
    """The base of the losses, which keeps `weight` and `batch_axis`."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"

    def _per_sample(self, F: Any, loss: Any, sample_weight: Any) -> Any:
        loss = _apply_weighting(F, loss, self._weight, sample_weight)
        return F.mean(loss, axis=self._batch_axis, exclude=True)


class _Elementwise(Loss):
    """A loss that compares each prediction with its own label, which is reshaped to match."""

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        raise NotImplementedError

    @any_dialect
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        loss = self._compare(F, pred, F.reshape_like(label, pred))
        return self._per_sample(F, loss, sample_weight)


class L2Loss(_Elementwise):
    """Half the squared error."""

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(label - pred) * 0.5


class L1Loss(_Elementwise):
    """The absolute error."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(label - pred)


class HuberLoss(_Elementwise):
    """The squared error over `2 * rho` up to an error of `rho`, and a straight line from there."""

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._rho = rho

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        error, rho = F.abs(label - pred), self._rho
        return F.where(error > rho, error - rho / 2, F.square(error) * (0.5 / rho))


class HingeLoss(_Elementwise):
    """How far `pred * label` falls short of `margin`, for labels of -1 and 1."""

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)


class SquaredHingeLoss(HingeLoss):
    """The square of `HingeLoss`."""

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._compare(F, pred, label))


class LogisticLoss(_Elementwise):
    """`log(1 + exp(-pred * label))`. Labels are 'signed', -1 and 1, or 'binary', 0 and 1."""

    def __init__(
        self,
        weight: float | None = None,
        batch_axis: int = 0,
        label_format: str = "signed",
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._label_format = _choice("label_format", label_format, "signed", "binary")

    def _compare(self, F: Any, pred: Any, label: Any) -> Any:
        label = (label + 1) / 2 if self._label_format == "signed" else label
        return _logistic(F, pred, label, 1 - label)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """Cross-entropy for labels from 0 to 1, of logits or, with `from_sigmoid`, of probabilities.

    A call's `pos_weight` scales the term of the positive label, for each class.
    """

    def __init__(
        self,
        from_sigmoid: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    @any_dialect
    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        label = F.reshape_like(label, pred)
        positive, negative = _apply_weighting(F, label, None, pos_weight), 1 - label
        if self._from_sigmoid:
            loss = -(positive * F.log(pred + _TINY) + negative * F.log(1 - pred + _TINY))
        else:
            loss = _logistic(F, pred, positive, negative)
        return self._per_sample(F, loss, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """Cross-entropy of the softmax along `axis`. With `from_logits`, `pred` is its logarithm.

    A label is a class's number or, without `sparse_label`, a probability for each class.

    >>> loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()
    >>> round(loss(nd.zeros((1, 10)), nd.array([3])).item(), 4)
    2.3026
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._sparse_label, self._from_logits = axis, sparse_label, from_logits

    @any_dialect
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        if self._sparse_label:
            likelihood = F.pick(logs, label, axis=self._axis, keepdims=True, **index_mode())
        else:
            likelihood = F.sum(logs * F.reshape_like(label, logs), axis=self._axis, keepdims=True)
        return self._per_sample(F, -likelihood, sample_weight)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss


class KLDivLoss(Loss):
    """Kullback and Leibler's divergence from the probabilities in `label`: a sum, not a mean.

    `pred` holds their logarithms or, without `from_logits`, scores for a softmax along `axis`.
    """

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._axis = from_logits, axis

    @any_dialect
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        loss = _apply_weighting(
            F, label * (F.log(label + _TINY) - logs), self._weight, sample_weight
        )
        return F.sum(loss, axis=self._batch_axis, exclude=True)


class CTCLoss(Loss):
    """Connectionist temporal classification, for sequences whose labels are not aligned with them.

    The last class is the blank. Without `label_lengths`, labels are padded with -1.
    """

    def __init__(
        self,
        layout: str = "NTC",
        label_layout: str = "NT",
        weight: float | None = None,
        **kwargs: Any,
    ) -> None:
        self._layout = _choice("layout", layout, "NTC", "TNC")
        self._label_layout = _choice("label_layout", label_layout, "NT", "TN")
        super().__init__(weight, label_layout.index("N"), **kwargs)

    @any_dialect
    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        loss = F.CTCLoss(
            pred if self._layout == "TNC" else F.swapaxes(pred, 0, 1),
            label if self._label_layout == "NT" else F.swapaxes(label, 0, 1),
            data_lengths=pred_lengths,
            label_lengths=label_lengths,
            use_data_lengths=pred_lengths is not None,
            use_label_lengths=label_lengths is not None,
            blank_label="last",
        )
        return _apply_weighting(F, loss, self._weight, sample_weight)


class TripletLoss(Loss):
    """By how much `pred` fails to be `margin` nearer to `positive` than to `negative`, squared."""

    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    @any_dialect
    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:
        near, far = (F.square(F.reshape_like(it, pred) - pred) for it in (positive, negative))
        excess = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(excess + self._margin), self._weight)


class PoissonNLLLoss(Loss):
    """The negative log-likelihood of counts, as one mean over everything.

    `pred` is the logarithm of the rate or, without `from_logits`, the rate. `compute_full` adds
    Stirling's estimate of the logarithm of the count's factorial.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._compute_full = from_logits, compute_full

    @any_dialect
    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8
    ) -> Any:
        target = F.reshape_like(target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        loss = rate - target * log_rate
        if self._compute_full:
            count = F.maximum(target, 1)  # The logarithm of 0 would spoil even a masked term.
            stirling = count * F.log(count) - count + 0.5 * F.log(2 * math.pi * count)
            loss = loss + stirling * (target > 1)
        return F.mean(_apply_weighting(F, loss, self._weight, sample_weight))


class CosineEmbeddingLoss(Loss):
    """For each pair of vectors, `1 - cos` if the label is 1, and `relu(cos - margin)` if -1."""

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _cosine_similarity(self, F: Any, x: Any, y: Any, axis: int = -1) -> Any:
        lengths = F.maximum(F.norm(x, axis=axis) * F.norm(y, axis=axis), _TINY)
        return F.reshape(F.sum(x * y, axis=axis) / lengths, shape=(-1, 1))

    @any_dialect
    def hybrid_forward(
        self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        cosine = self._cosine_similarity(F, F.reshape_like(input1, input2), input2)
        label = F.reshape(label, shape=(-1, 1))
        loss = (label == 1) * (1 - cosine) + (label == -1) * F.relu(cosine - self._margin)
        return _apply_weighting(F, loss, self._weight, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning: each row of `x1` should be nearest to the same row of `x2`.

    The other rows of the batch are its negatives, and share the probability `smoothing_parameter`.
    """

    def __init__(
        self,
        smoothing_parameter: float = 0.3,
        weight: float = 1.0,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self.kl_loss = KLDivLoss(from_logits=True)
        self.smoothing_parameter = smoothing_parameter

    def _has_plain_forward(self) -> bool:
        return True  # It reads the batch's size, which a symbol lacks.

    @any_dialect
    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        if x1.shape != x2.shape or x1.ndim != 2 or len(x1) < 2:
            raise _AssertionError(
                f"SDMLLoss: expected two equal matrices of 2 or more rows, not {x1.shape} and "
                f"{x2.shape}"
            )
        distances = F.sum(F.square(x1.expand_dims(1) - x2.expand_dims(0)), axis=2)
        size, smoothing = len(x1), self.smoothing_parameter
        same = ndarray.eye(size, ctx=x1.context, dtype=x1.dtype)
        labels = same * (1 - smoothing) + (1 - same) * (smoothing / (size - 1))
        return self.kl_loss(F.log_softmax(-distances, axis=1), labels)
