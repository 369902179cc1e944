"""The loops that train, score and predict with any module."""

import itertools
import os
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import metric, model
from .. import ndarray as nd
from .._core import NDArray
from ..base import _as_list, _ValueError
from ..io import DataBatch
from ..model import BatchEndParam
from ._checks import _check_input_names as _check_input_names
from ._checks import _parse_data_desc as _parse_data_desc
from ._interface import DEFAULT_INITIALIZER, DEFAULT_RATE, Parameters, RowIds, Steps

__all__ = ["BaseModule"]


def _call_each(callbacks: Any, *arguments: object) -> None:
    for callback in [] if callbacks is None else _as_list(callbacks):
        callback(*arguments)


class BaseModule(Steps):
    """The base class. A subclass defines the steps, such as `bind`, `forward` and `update`."""

    def forward_backward(self, data_batch: Any) -> None:
        """`forward` in training mode, and then `backward`."""
        self.forward(data_batch, is_train=True)
        self.backward()

    def _score_batch(self, eval_metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(eval_metric, [part.label for part in batch], pre_sliced=True)
        else:
            self.update_metric(eval_metric, batch.label)

    def _evaluated(
        self, function: str, batches: Any, count: int | None, reset: bool, row_ids: RowIds
    ) -> Iterator[tuple[int, Any]]:
        """Each batch with its number, after a forward pass for inference."""
        self._require(function, 2)
        if reset:
            batches.reset()
        for number, batch in enumerate(itertools.islice(batches, count)):
            self.prepare(batch, sparse_row_id_fn=row_ids)
            self.forward(batch, is_train=False)
            yield number, batch

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: RowIds = None,
    ) -> list[tuple[str, Any]]:
        """The metric's names and values over an iterator, or over its first `num_batch` batches."""
        eval_metric, count = metric.create(eval_metric), 0
        eval_metric.reset()
        batches = self._evaluated("score", eval_data, num_batch, reset, sparse_row_id_fn)
        for nbatch, eval_batch in batches:
            self._score_batch(eval_metric, eval_batch)
            _call_each(batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals()))
            count += 1
        _call_each(score_end_callback, BatchEndParam(epoch, count, eval_metric, locals()))
        # A callback such as `Speedometer` may have reset the local values on the way.
        read = (
            eval_metric.get_global_name_value if batch_end_callback else eval_metric.get_name_value
        )
        scores: list[tuple[str, Any]] = read()
        return scores

    def iter_predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        reset: bool = True,
        sparse_row_id_fn: RowIds = None,
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """For each batch, its outputs without the padding, its number, and the batch itself."""
        for at, batch in self._evaluated("predict", eval_data, num_batch, reset, sparse_row_id_fn):
            pad = getattr(batch, "pad", 0) or 0
            yield (
                [(it[: len(it) - pad] if pad else it).copy() for it in self.get_outputs()],
                at,
                batch,
            )

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: RowIds = None,
    ) -> Any:
        """The output for one array or for an iterator's batches, or a list if there are several.

        Without `merge_batches`, it gives a list of the outputs for each batch.
        """
        if isinstance(eval_data, NDArray | np.ndarray):
            self._require("predict", 2)
            array = eval_data if isinstance(eval_data, NDArray) else nd.array(eval_data)
            self.forward(DataBatch([array]), is_train=False)
            return self.get_outputs()[0].copy()
        batches = [
            it for it, *_ in self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)
        ]
        if not (batches and merge_batches):
            return batches
        merged = [nd.concat(*parts, dim=0) for parts in zip(*batches, strict=True)]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_RATE,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Parameters | None = None,
        aux_params: Parameters | None = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: RowIds = None,
    ) -> None:
        """Binds, initialises and trains, from `begin_epoch` up to `num_epoch`, and logs the scores.

        An `epoch_end_callback` gets the epoch, the symbol and the two dicts of parameters. The
        other callbacks get a `BatchEndParam`. Each may be a list of functions.
        """
        if num_epoch is None:
            raise _ValueError("fit: give the number of epochs as `num_epoch`")
        self.bind(
            data_shapes=train_data.provide_data,
            label_shapes=train_data.provide_label,
            for_training=True,
            force_rebind=force_rebind,
        )
        if monitor is not None:
            self.install_monitor(monitor)
        self.init_params(
            initializer=initializer,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
        )
        self.init_optimizer(kvstore=kvstore, optimizer=optimizer, optimizer_params=optimizer_params)
        validation_metric = eval_metric if validation_metric is None else validation_metric
        eval_metric = metric.create(eval_metric)

        # Callbacks read these variables by name, from `BatchEndParam.locals`.
        for epoch in range(begin_epoch, num_epoch):
            tic, data_iter, nbatch = time.time(), iter(train_data), 0
            eval_metric.reset()
            if (next_data_batch := next(data_iter, None)) is None:
                raise _ValueError(f"fit: `train_data` has no batch in epoch {epoch}; call `reset`")
            while (data_batch := next_data_batch) is not None:
                if monitor is not None:
                    monitor.tic()
                self.prepare(data_batch, sparse_row_id_fn=sparse_row_id_fn)
                self.forward_backward(data_batch)
                self.update()
                self._score_batch(eval_metric, data_batch)
                if monitor is not None:
                    monitor.toc_print()
                # The epoch's scores are read before the last callbacks, which may reset them.
                if (next_data_batch := next(data_iter, None)) is None:
                    scores = eval_metric.get_global_name_value()
                if batch_end_callback is not None:
                    now = BatchEndParam(epoch, nbatch, eval_metric, locals())
                    _call_each(batch_end_callback, now)
                nbatch += 1
            for name, value in scores:
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, name, value)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.time() - tic)

            # This gives every device the mean of the running statistics, and whole sparse weights.
            arg_params, aux_params = self.get_params()
            self.set_params(arg_params, aux_params)
            _call_each(epoch_end_callback, epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:
                for name, value in self.score(
                    eval_data,
                    validation_metric,
                    batch_end_callback=eval_batch_end_callback,
                    score_end_callback=eval_end_callback,
                    epoch=epoch,
                ):
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, name, value)
            train_data.reset()

    def save_params(self, fname: str | os.PathLike[str]) -> None:
        """Saves the parameters in one file, as a checkpoint has them."""
        nd.save(fname, model._marked(*self.get_params()))

    def load_params(self, fname: str | os.PathLike[str]) -> None:
        """Sets the parameters from a file that `save_params` wrote."""
        self.set_params(*model._load_marked(fname))
