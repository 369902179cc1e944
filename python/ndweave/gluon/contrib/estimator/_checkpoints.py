"""The handler that saves checkpoints, and resumes from the latest."""

import os
import re
from pathlib import Path
from typing import Any

from ._events import Counting
from .utils import Record


class CheckpointHandler(Counting):
    """Saves PREFIX-epochEbatchB.params and .states, and keeps the latest `max_checkpoints`.

    With `save_best`, the one at which `monitor` was best is also kept as PREFIX-best. With
    `resume_from_checkpoint`, `fit` loads the latest, and trains only for what is left.
    """

    def __init__(
        self,
        model_dir: str | os.PathLike[str],
        model_prefix: str = "model",
        monitor: Any = None,
        verbose: int = 0,
        save_best: bool = False,
        mode: str = "auto",
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        max_checkpoints: int = 5,
        resume_from_checkpoint: bool = False,
    ) -> None:
        self.model_dir, self.model_prefix, self.verbose = model_dir, model_prefix, verbose
        self.monitor, self.save_best = monitor, save_best
        self.epoch_period, self.batch_period = epoch_period, batch_period
        self.max_checkpoints, self.resume_from_checkpoint = max_checkpoints, resume_from_checkpoint
        self.saved_checkpoints: list[str] = []
        self._record = Record(monitor, mode) if save_best else None
        os.makedirs(model_dir, exist_ok=True)

    def _path(self, name: str) -> Path:
        return Path(self.model_dir, name)

    def train_begin(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        super().train_begin(estimator)
        if self._record:
            self._record.reset()
        if self.resume_from_checkpoint:
            self._resume(estimator)

    def _resume(self, estimator: Any) -> None:
        # The states are written last, so a checkpoint that has them is whole.
        pattern = re.compile(rf"({re.escape(self.model_prefix)}-epoch(\d+)batch(\d+))\.states")
        matches = filter(None, map(pattern.fullmatch, os.listdir(self.model_dir)))
        if not (found := sorted((int(it[2]), int(it[3]), it[1]) for it in matches)):
            return
        epoch, self.current_batch, name = found[-1]
        self.current_epoch, self.saved_checkpoints = epoch + 1, [it[2] for it in found]
        estimator.net.load_parameters(self._path(f"{name}.params"), estimator.context)
        estimator.trainer.load_states(self._path(f"{name}.states"))
        if estimator.max_epoch is not None:
            estimator.max_epoch = max(estimator.max_epoch - self.current_epoch, 0)
        if estimator.max_batch is not None:
            estimator.max_batch = max(estimator.max_batch - self.current_batch, 0)
        estimator.logger.info(f"CheckpointHandler: resumed from {name}")

    def batch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self._is_due("current_batch", self.batch_period):
            self._save_checkpoint(estimator, self.current_epoch, self.current_batch - 1)

    def epoch_end(self, estimator: Any, *args: Any, **kwargs: Any) -> None:
        if self._is_due("current_epoch", self.epoch_period):
            self._save_checkpoint(estimator, self.current_epoch - 1, self.current_batch)

    def _save(self, estimator: Any, name: str) -> None:
        estimator.net.save_parameters(self._path(f"{name}.params"))
        estimator.trainer.save_states(self._path(f"{name}.states"))
        if self.verbose:
            estimator.logger.info(f"CheckpointHandler: saved {self._path(name)}")

    def _save_checkpoint(self, estimator: Any, epoch: int, batch: int) -> None:
        if graph := getattr(estimator.net, "_cached_graph", None):
            graph[1].save(self._path(f"{self.model_prefix}-symbol.json"))
        self._save(estimator, name := f"{self.model_prefix}-epoch{epoch}batch{batch}")
        self.saved_checkpoints = [*(it for it in self.saved_checkpoints if it != name), name]
        while len(self.saved_checkpoints) > max(self.max_checkpoints, 1):
            oldest = self.saved_checkpoints.pop(0)
            for kind in ("states", "params"):
                self._path(f"{oldest}.{kind}").unlink(missing_ok=True)
        if self._record and self._record.is_beaten():
            self._save(estimator, f"{self.model_prefix}-best")
