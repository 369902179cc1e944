"""Metrics for TensorBoard."""

from typing import Any

from .. import _listing
from ..base import MXNetError

__all__ = ["LogMetricsCallback"]


class LogMetricsCallback:
    """A callback for `Module.fit` that writes each metric by epoch. It needs tensorboardX."""

    def __init__(self, logging_dir: str, prefix: str | None = None) -> None:
        try:
            from tensorboardX import SummaryWriter
        except ImportError as error:
            raise MXNetError(
                "LogMetricsCallback needs a package: pip install tensorboardX"
            ) from error
        self.prefix, self.summary_writer = prefix, SummaryWriter(logging_dir)

    def __call__(self, param: Any) -> None:
        for name, value in param.eval_metric.get_name_value() if param.eval_metric else ():
            tag = name if self.prefix is None else f"{self.prefix}-{name}"
            self.summary_writer.add_scalar(tag, value, param.epoch)


_listing.hide_imports(__name__)
