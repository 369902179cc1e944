"""Learning rates that depend on the number of updates so far.

Pass one to an optimiser as `lr_scheduler`. The attributes have MXNet's names, because they are
saved with an optimiser's states.

>>> rate = mx.lr_scheduler.FactorScheduler(step=2, factor=0.5, base_lr=1.0, warmup_steps=2)
>>> [rate(update) for update in range(6)]
[0.0, 0.5, 1.0, 0.5, 0.5, 0.25]
"""

import itertools
import logging
import math
from collections.abc import Sequence

from . import _listing
from .base import _NotImplementedError, _ValueError

__all__ = [
    "CosineScheduler",
    "FactorScheduler",
    "LRScheduler",
    "MultiFactorScheduler",
    "PolyScheduler",
]

_CHANGED = "Update[%d]: Change learning rate to %0.5e"


class LRScheduler:
    """The base class. A subclass defines `__call__(num_update)`.

    For the first `warmup_steps` updates the rate rises from `warmup_begin_lr` to `base_lr`, or
    stays at the former if `warmup_mode` is 'constant'.
    """

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        self._require(warmup_steps >= 0, f"`warmup_steps` cannot be {warmup_steps}")
        self._require(
            warmup_begin_lr <= base_lr,
            f"`warmup_begin_lr` is {warmup_begin_lr}, which is above `base_lr`, {base_lr}",
        )
        self._require(
            warmup_mode in ("linear", "constant"),
            f"`warmup_mode` is 'linear' or 'constant', not {warmup_mode!r}",
        )
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps, self.warmup_begin_lr = warmup_steps, warmup_begin_lr
        self.warmup_mode = warmup_mode

    def _require(self, holds: bool, complaint: str) -> None:
        if not holds:
            raise _ValueError(f"{type(self).__name__}: {complaint}")

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate for an update before `warmup_steps`."""
        self._require(num_update < self.warmup_steps, f"update {num_update} is past the warm-up")
        if self.warmup_mode == "constant":
            return self.warmup_begin_lr
        rise = self.warmup_final_lr - self.warmup_begin_lr
        return self.warmup_begin_lr + rise * num_update / self.warmup_steps

    def __call__(self, num_update: int) -> float:
        raise _NotImplementedError(f"{type(self).__name__} must define __call__(num_update)")


class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._require(step >= 1, f"`step` must be at least 1, not {step}")
        self._require(factor <= 1, f"`factor` must be at most 1, not {factor}")
        self.step, self.factor, self.stop_factor_lr, self.count = step, factor, stop_factor_lr, 0

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        if (due := int((num_update - self.count - 1) // self.step)) > 0:
            self.count += due * self.step
            self.base_lr = max(self.base_lr * self.factor**due, self.stop_factor_lr)
            logging.info(_CHANGED, num_update, self.base_lr)
        return self.base_lr


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each of the updates that `step` lists.

    >>> rate = mx.lr_scheduler.MultiFactorScheduler([1, 3], factor=0.5, base_lr=1.0)
    >>> [rate(update) for update in range(1, 5)]
    [1.0, 0.5, 0.5, 0.25]
    """

    def __init__(
        self,
        step: Sequence[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        rises = all(a < b for a, b in itertools.pairwise([0, *step]))
        self._require(rises, f"`step` must be a rising list of updates from 1, not {step}")
        self._require(factor <= 1, f"`factor` must be at most 1, not {factor}")
        self.step, self.factor, self.cur_step_ind, self.count = list(step), factor, 0, 0

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        while self.cur_step_ind < len(self.step) and self.step[self.cur_step_ind] < num_update:
            self.count = self.step[self.cur_step_ind]
            self.cur_step_ind += 1
            self.base_lr *= self.factor
            logging.info(_CHANGED, num_update, self.base_lr)
        return self.base_lr


class _Decay(LRScheduler):
    """A curve from `base_lr` at the end of the warm-up to `final_lr` at `max_update`."""

    def _aim(self, max_update: int, final_lr: float) -> None:
        self._require(max_update >= 1, f"`max_update` must be at least 1, not {max_update}")
        self.base_lr_orig, self.final_lr = self.base_lr, final_lr
        self.max_update, self.max_steps = max_update, max_update - self.warmup_steps

    def _share_left(self, progress: float) -> float:
        raise NotImplementedError

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        is_over = num_update >= self.max_update
        left = 0 if is_over else self._share_left((num_update - self.warmup_steps) / self.max_steps)
        self.base_lr = self.final_lr + (self.base_lr_orig - self.final_lr) * left
        return self.base_lr


class PolyScheduler(_Decay):
    """Falls to `final_lr` as `(1 - progress) ** pwr`. An optimiser's own rate does not change it.

    >>> mx.lr_scheduler.PolyScheduler(max_update=10, base_lr=1.0)(5)
    0.25
    """

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._aim(max_update, final_lr)
        self.power = pwr

    def _share_left(self, progress: float) -> float:
        return math.pow(1 - progress, self.power)


class CosineScheduler(_Decay):
    """Falls to `final_lr` along half a cosine. An optimiser's own rate does not change it.

    >>> mx.lr_scheduler.CosineScheduler(max_update=10, base_lr=1.0)(5)
    0.5
    """

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._aim(max_update, final_lr)

    def _share_left(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2


_listing.hide_imports(__name__)
