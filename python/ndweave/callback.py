"""Functions for `Module.fit` to call after each batch or epoch.

They log at the level INFO, in the formats that MXNet's tools for parsing logs expect.
"""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from . import _listing
from .model import BatchEndParam, _Prefix, save_checkpoint

__all__ = ["LogValidationMetricsCallback", "ProgressBar", "Speedometer", "do_checkpoint"]
__all__ += ["log_train_metric", "module_checkpoint"]


def _every(period: int, save: Callable[..., object]) -> Callable[..., None]:
    """A callback for the end of an epoch, which passes `save` the number of epochs done."""

    def after_epoch(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % max(int(period), 1) == 0:
            save(iter_no + 1, sym, arg, aux)

    return after_epoch


def do_checkpoint(prefix: _Prefix, period: int = 1) -> Callable[..., None]:
    """An `epoch_end_callback` that saves the symbol and the parameters every `period` epochs.

    >>> mx.callback.do_checkpoint("net", 2)(3, mx.sym.var("w"), {"w": nd.ones(1)}, {})
    >>> list(mx.model.load_params("net", 4)[0])
    ['w']
    """
    return _every(period, lambda *saved: save_checkpoint(prefix, *saved))


def module_checkpoint(
    mod: Any, prefix: _Prefix, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """An `epoch_end_callback` that calls the module's `save_checkpoint` every `period` epochs."""
    return _every(period, lambda done, *_: mod.save_checkpoint(prefix, done, save_optimizer_states))


def _scores(param: BatchEndParam, then_resets: bool = False) -> list[tuple[str, Any]]:
    if param.eval_metric is None:
        return []
    scores: list[tuple[str, Any]] = param.eval_metric.get_name_value()
    if then_resets:
        param.eval_metric.reset_local()
    return scores


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """A `batch_end_callback` that logs the metric every `period` batches."""

    def after_batch(param: BatchEndParam) -> None:
        if param.nbatch % period == 0:
            for score in _scores(param, auto_reset):
                logging.info("Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, *score)

    return after_batch


class Speedometer:
    """A `batch_end_callback` that logs the speed and the metric, every `frequent` batches.

    With `auto_reset`, each line's metric covers only the batches since the line before.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self.init, self.tic, self.last_count = False, 0.0, 0
        self._count_at_tic = 0

    def __call__(self, param: BatchEndParam) -> None:
        count = param.nbatch
        is_running, self.last_count = self.init and count >= self.last_count, count
        if is_running and count % self.frequent:
            return
        if is_running:
            samples = (count - self._count_at_tic or self.frequent) * self.batch_size
            seconds = time.time() - self.tic
            self._log(param, samples / seconds if seconds > 0 else math.inf)
        self.init, self.tic, self._count_at_tic = True, time.time(), count

    def _log(self, param: BatchEndParam, speed: float) -> None:
        if param.eval_metric is None:
            place = f"Iter[{param.epoch}] Batch [{param.nbatch}]"
        else:
            first = param.nbatch - self.frequent if self.auto_reset else 0
            place = f"Epoch[{param.epoch}] Batch [{first}-{param.nbatch}]"
        scores = "".join(f"\t{name}={float(it):f}" for name, it in _scores(param, self.auto_reset))
        logging.info("%s\tSpeed: %.2f samples/sec%s", place, speed, scores)


class ProgressBar:
    """A `batch_end_callback` that logs a bar of `length` characters for `total` batches."""

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self.bar_len = total, length

    def __call__(self, param: BatchEndParam) -> None:
        bar = ("=" * round(self.bar_len * param.nbatch / self.total)).ljust(self.bar_len, "-")
        logging.info("[%s] %d%%\r", bar, math.ceil(100 * param.nbatch / self.total))


class LogValidationMetricsCallback:
    """An `eval_end_callback` that logs the metric."""

    def __call__(self, param: BatchEndParam) -> None:
        for score in _scores(param):
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, *score)


_listing.hide_imports(__name__)
