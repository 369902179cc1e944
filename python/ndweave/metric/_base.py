"""What all metrics share, their registry, and the metrics that are made of other things."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy
import numpy.typing as npt

from .. import registry
from .._core import NDArray
from ..base import _IndexError, _NotImplementedError, _ValueError

__all__ = ["CompositeEvalMetric", "CustomMetric", "EvalMetric", "alias", "check_label_shapes"]
__all__ += ["create", "np", "register"]

Names = Sequence[str] | None
Values = npt.NDArray[Any]


def values_of(array: Any) -> Values:
    return array.asnumpy() if isinstance(array, NDArray) else numpy.asarray(array)


def listed(arrays: Any) -> Any:
    return [arrays] if isinstance(arrays, NDArray | numpy.ndarray) else arrays


def check_label_shapes(
    labels: Any, preds: Any, wrap: bool = False, shape: bool = False
) -> tuple[Any, Any]:
    """Raises unless the lengths are equal, or with `shape` the shapes, and returns the arguments.

    With `wrap`, a lone array is returned in a list.
    """
    lists = (listed(labels), listed(preds)) if wrap else (labels, preds)
    sizes = (labels.shape, preds.shape) if shape else (len(lists[0]), len(lists[1]))
    if sizes[0] != sizes[1]:
        what = "shape" if shape else "length"
        raise _ValueError(f"the labels have the {what} {sizes[0]}, and the predictions {sizes[1]}")
    return lists


def pairs(labels: Any, preds: Any) -> Iterable[tuple[Any, Any]]:
    return zip(*check_label_shapes(labels, preds, wrap=True), strict=True)


def _chosen(arrays: Mapping[str, Any], names: Names) -> dict[str, Any]:
    if missing := [name for name in names or () if name not in arrays]:
        raise _ValueError(f"the metric asks for {missing}, but there is only {list(arrays)}")
    return dict(arrays) if names is None else {name: arrays[name] for name in names}


def _named_values(names: Any, values: Any) -> list[tuple[str, Any]]:
    lists = (it if isinstance(it, list) else [it] for it in (names, values))
    return list(zip(*lists, strict=False))


class EvalMetric:
    """The base class. A subclass's `update` adds to `sum_metric` and to `num_inst`.

    `output_names` and `label_names` choose the arrays that a module passes to it. `reset_local`
    starts a new window, such as the batches between two log lines, while `get_global` still covers
    everything since `reset`. For that, a subclass passes `has_global_stats=True` and also adds to
    `global_sum_metric` and `global_num_inst`.

    >>> class Largest(mx.metric.EvalMetric):
    ...     def update(self, labels, preds):
    ...         self.sum_metric += preds[0].max().item()
    ...         self.num_inst += 1
    >>> metric = Largest("largest")
    >>> metric.update(None, [nd.array([1, 5])])
    >>> print(metric)
    EvalMetric: {'largest': 5.0}
    """

    def __init__(
        self, name: Any, output_names: Names = None, label_names: Names = None, **kwargs: Any
    ) -> None:
        self.name: Any = str(name)
        self.output_names, self.label_names = output_names, label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """A dict from which `create` makes a metric like this one."""
        names = {"output_names": self.output_names, "label_names": self.label_names}
        return self._kwargs | {"metric": type(self).__name__, "name": self.name} | names

    def update(self, labels: Any, preds: Any) -> None:
        """Adds a batch. Each argument is an array, or a list with one for each output."""
        raise _NotImplementedError(f"{type(self).__name__} must define `update`")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """`update`, with the arrays that `label_names` and `output_names` choose."""
        labels, preds = _chosen(label, self.label_names), _chosen(pred, self.output_names)
        self.update(list(labels.values()), list(preds.values()))

    def _add(self, total: Any, count: int) -> None:
        self.sum_metric += total
        self.num_inst += count
        self.global_sum_metric += total
        self.global_num_inst += count

    def reset(self) -> None:
        """Forgets everything."""
        self.sum_metric: Any = 0.0
        self.num_inst: Any = 0
        self.global_sum_metric: Any = 0.0
        self.global_num_inst: Any = 0

    def reset_local(self) -> None:
        """Starts `get` afresh, but not `get_global`."""
        self.sum_metric, self.num_inst = 0.0, 0

    def _value(self, total: Any, count: Any) -> Any:
        return total / count if count else math.nan

    def get(self) -> tuple[Any, Any]:
        """The name and the value, which is NaN before any batch. Either may be a list."""
        return self.name, self._value(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """`get`, for everything since `reset`."""
        # A subclass of a built-in metric may add to the local sums alone.
        if not (self._has_global_stats and self.global_num_inst):
            return self.get()
        return self.name, self._value(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, Any]]:
        """`get`, as a list of pairs."""
        return _named_values(*self.get())

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        """`get_global`, as a list of pairs."""
        return (
            _named_values(*self.get_global()) if self._has_global_stats else self.get_name_value()
        )


register = registry.get_register_func(EvalMetric, "metric")
alias = registry.get_alias_func(EvalMetric, "metric")
_create = registry.get_create_func(EvalMetric, "metric")


def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """A metric from a name, a config, a function of NumPy arrays, or a list of any of those.

    >>> mx.metric.create(["acc", "ce"]).get()
    (['accuracy', 'cross-entropy'], [nan, nan])
    """
    if isinstance(metric, list | tuple):
        return CompositeEvalMetric([create(each, *args, **kwargs) for each in metric])
    if callable(metric) and not isinstance(metric, EvalMetric):
        return CustomMetric(metric, *args, **kwargs)
    return _create(metric, *args, **kwargs)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics that are updated together. `get` gives a list of names and one of values."""

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.metrics: list[EvalMetric] = []
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self.metrics += map(create, metrics or ())

    def add(self, metric: Any) -> None:
        """Adds anything that `create` takes."""
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        """The metric at this position."""
        if not -len(self.metrics) <= index < len(self.metrics):
            raise _IndexError(f"get_metric: there is no metric {index} of {len(self.metrics)}")
        return self.metrics[index]

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        for metric in self.metrics:
            metric.update_dict(_chosen(label, self.label_names), _chosen(pred, self.output_names))

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def get(self) -> tuple[Any, Any]:
        found = [pair for metric in self.metrics for pair in metric.get_name_value()]
        return [name for name, _ in found], [value for _, value in found]

    def get_global(self) -> tuple[Any, Any]:
        found = [pair for metric in self.metrics for pair in metric.get_global_name_value()]
        return [name for name, _ in found], [value for _, value in found]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"metrics": [it.get_config() for it in self.metrics]}


@register
class CustomMetric(EvalMetric):
    """The mean of `feval(label, pred)` of NumPy arrays, which gives a number or a sum and a count.

    With `allow_extra_outputs`, there may be more predictions than labels.

    >>> metric = mx.metric.CustomMetric(lambda label, pred: abs(label - pred).max(), "worst")
    >>> metric.update(nd.zeros(2), nd.array([1, -3]))
    >>> metric.get()
    ('worst', 3.0)
    """

    def __init__(
        self,
        feval: Callable[[Values, Values], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        if name is None:
            name = str(getattr(feval, "__name__", type(feval).__name__))
            name = f"custom({name})" if "<" in name else name
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        if not self._allow_extra_outputs:
            check_label_shapes(labels, preds, wrap=True)
        for label, pred in zip(listed(labels), listed(preds), strict=False):
            result = self._feval(values_of(label), values_of(pred))
            total, count = result if isinstance(result, tuple) else (result, 1)
            # Under NumPy 2, a float32 would keep the running sum in float32.
            self._add(total.item() if isinstance(total, numpy.generic) else total, count)

    def get_config(self) -> dict[str, Any]:
        raise _NotImplementedError("get_config: a CustomMetric holds a function, so it has none")


def np(
    numpy_feval: Callable[[Values, Values], Any],
    name: str | None = None,
    allow_extra_outputs: bool = False,
) -> CustomMetric:
    """A `CustomMetric` of this function."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
