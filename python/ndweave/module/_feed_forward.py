"""MXNet's first interface for training, as a thin layer over `Module`."""

import itertools
import logging
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from .. import io, model
from .._core import NDArray
from ..base import _ValueError
from ..context import current_context
from ..symbol import Symbol
from ._interface import DEFAULT_INITIALIZER, Parameters
from .module import Module


class _Epochs:
    """An iterator whose epochs have a fixed number of batches, however long its data is."""

    def __init__(self, batches: Any, size: int) -> None:
        self.provide_data, self.provide_label = batches.provide_data, batches.provide_label
        self._size, self._stream = size, self._repeated(batches)

    @staticmethod
    def _repeated(batches: Any) -> Iterator[Any]:
        while (first := next(rest := iter(batches), None)) is not None:
            yield first
            # A `for` or a `yield from` would call `iter` again, which restarts some iterators.
            while (batch := next(rest, None)) is not None:
                yield batch
            batches.reset()

    def __iter__(self) -> Iterator[Any]:
        return itertools.islice(self._stream, self._size)

    def reset(self) -> None:
        pass


class FeedForward:
    """A symbol with its parameters, which takes arrays or iterators. `Module` can do more.

    Any further arguments are the optimiser's.

    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2)
    >>> net = mx.sym.SoftmaxOutput(net, name="softmax")
    >>> model = mx.model.FeedForward(net, num_epoch=3, learning_rate=1)
    >>> model.fit(np.eye(2), np.arange(2))
    >>> model.predict(np.eye(2)).argmax(1).tolist()
    [0, 1]
    """

    def __init__(
        self,
        symbol: Symbol,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        numpy_batch_size: int = 128,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        self.symbol, self.ctx = symbol, ctx if isinstance(ctx, list) else [ctx or current_context()]
        self.begin_epoch, self.num_epoch, self.epoch_size = begin_epoch, num_epoch, epoch_size
        self.optimizer, self.kwargs, self.initializer = optimizer, kwargs, initializer
        self.arg_params, self.aux_params = arg_params, aux_params
        self.numpy_batch_size, self.allow_extra_params = numpy_batch_size, allow_extra_params

    def _batches(self, X: Any, y: Any = None, is_train: bool = False) -> Any:
        if not isinstance(X, np.ndarray | NDArray):
            return X
        if y is None and is_train:
            raise _ValueError("fit: an array `X` needs its labels as `y`")
        y = np.zeros(len(X)) if y is None else y.reshape(-1) if y.shape[1:] == (1,) else y
        size, last = min(len(X), self.numpy_batch_size), "roll_over" if is_train else "pad"
        return io.NDArrayIter(X, y, size, shuffle=is_train, last_batch_handle=last)

    def _module(self, batches: Any, ctx: Any, **options: Any) -> Module:
        labels = [it[0] for it in batches.provide_label or ()]
        labels = [it for it in self.symbol.list_arguments() if it in labels or it.endswith("label")]
        return Module(
            self.symbol, [it[0] for it in batches.provide_data], labels, context=ctx, **options
        )

    def _predictor(self, batches: Any) -> Module:
        module = self._module(batches, self.ctx[0])
        module.bind(batches.provide_data, for_training=False)
        module.set_params(self.arg_params, self.aux_params)
        return module

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        monitor: Any = None,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Trains as `Module.fit` does. `eval_data` may be a pair of arrays."""
        batches = self._batches(X, y, is_train=True)
        batches.reset()
        if isinstance(eval_data, list | tuple):
            inputs, labels = (np.array(it) if isinstance(it, list) else it for it in eval_data)
            eval_data = self._batches(inputs, labels)
        module = self._module(
            batches, self.ctx, logger=logger or logging, work_load_list=work_load_list
        )
        module.fit(
            _Epochs(batches, self.epoch_size) if self.epoch_size else batches,
            *(eval_data, eval_metric, epoch_end_callback, batch_end_callback, kvstore),
            *(self.optimizer, self.kwargs, eval_end_callback, eval_batch_end_callback),
            *(self.initializer, self.arg_params, self.aux_params),
            allow_missing=True,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )
        self.arg_params, self.aux_params = module.get_params()

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """The output as a NumPy array, or a list. `return_data` adds the data and the labels."""
        batches, columns = self._batches(X), list[Any]()
        for outputs, _, batch in self._predictor(batches).iter_predict(batches, num_batch, reset):
            inputs = (batch.data, batch.label or ()) if return_data else ()
            kept = [[it[: len(it) - (batch.pad or 0)] for it in arrays] for arrays in inputs]
            columns.append([[it.asnumpy() for it in arrays] for arrays in (outputs, *kept)])
        kinds = [[*map(np.concatenate, zip(*it, strict=True))] for it in zip(*columns, strict=True)]
        results = tuple(it[0] if len(it) == 1 else it for it in kinds)
        return results[0] if len(results) == 1 else results

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value over an iterator, or a list if it has several."""
        scores = self._predictor(X).score(
            X, eval_metric, num_batch, batch_end_callback, None, reset
        )
        return scores[0][1] if len(scores) == 1 else [value for _, value in scores]

    def save(
        self, prefix: model._Prefix, epoch: int | None = None, remove_amp_cast: bool = True
    ) -> None:
        """Saves a checkpoint, by default with the number `num_epoch`."""
        number = (self.num_epoch or 0) if epoch is None else epoch
        parameters = self.arg_params or {}, self.aux_params or {}
        model.save_checkpoint(prefix, number, self.symbol, *parameters, remove_amp_cast)

    @classmethod
    def load(cls, prefix: model._Prefix, epoch: int, ctx: Any = None, **kwargs: Any) -> Self:
        """From a checkpoint, from whose epoch any training goes on."""
        symbol, arguments, states = model.load_checkpoint(prefix, epoch)
        return cls(
            symbol, ctx, arg_params=arguments, aux_params=states, begin_epoch=epoch, **kwargs
        )

    @classmethod
    def create(cls, symbol: Symbol, X: Any, y: Any = None, ctx: Any = None, **kwargs: Any) -> Self:
        """Makes one and trains it. It takes the keywords of both the class and `fit`."""
        names = """eval_data eval_metric epoch_end_callback batch_end_callback kvstore logger
            work_load_list eval_end_callback eval_batch_end_callback"""
        options = {name: kwargs.pop(name) for name in names.split() if name in kwargs}
        made = cls(symbol, ctx, **kwargs)
        made.fit(X, y, **options)
        return made
