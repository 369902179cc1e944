"""Parallel branches, pixel shuffling, sparse embeddings and `SyncBatchNorm`."""

from typing import Any

from .... import context, ndarray
from ..._dialects import any_dialect, namespace, operating
from ...block import Block, HybridBlock
from ...nn import BatchNorm, HybridSequential, Sequential
from ...nn._windows import Sizes, per_axis

__all__ = [
    "Concurrent",
    "HybridConcurrent",
    "Identity",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
    "SparseEmbedding",
    "SyncBatchNorm",
]


class Concurrent(Sequential):
    """Gives the input to each child, and joins their results along `axis`."""

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return operating(namespace(x), "concat", *(block(x) for block in self), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """A `Concurrent` of hybrid blocks.

    >>> both = mx.gluon.contrib.nn.HybridConcurrent()
    >>> both.add(mx.gluon.contrib.nn.Identity(), mx.gluon.nn.Activation("relu"))
    >>> both(nd.array([-1, 2])).tolist()
    [-1.0, 2.0, 0.0, 2.0]
    """

    def __init__(self, axis: int = -1, prefix: str | None = None, params: Any = None) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return operating(F, "concat", *(block(x) for block in self), dim=self.axis)


class Identity(HybridBlock):
    """Gives its input, as the branch of a `HybridConcurrent` that skips the others."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class SparseEmbedding(Block):
    """An embedding whose weight is row-sparse too. A call fetches its rows from the `Trainer`."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs: dict[str, Any] = {"input_dim": input_dim, "output_dim": output_dim}
        self._kwargs |= {"dtype": dtype, "sparse_grad": True}
        storage = {"dtype": dtype, "stype": "row_sparse", "grad_stype": "row_sparse"}
        shape = (input_dim, output_dim)
        self.weight = self.params.get("weight", shape=shape, init=weight_initializer, **storage)

    def __repr__(self) -> str:
        return type(self).__name__ + "({input_dim} -> {output_dim}, {dtype})".format(**self._kwargs)

    def forward(self, x: Any) -> Any:
        return operating(ndarray, "Embedding", x, self.weight.row_sparse_data(x), **self._kwargs)


class SyncBatchNorm(BatchNorm):
    """`BatchNorm`. Each device has its own statistics, so training on several gives a warning."""

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        options = (momentum, epsilon, center, scale, use_global_stats)
        learnt = (beta_initializer, gamma_initializer)
        running = (running_mean_initializer, running_variance_initializer)
        super().__init__(1, *options, *learnt, *running, in_channels, **kwargs)
        del self._kwargs["axis"]
        self._kwargs |= {"ndev": num_devices or context.num_gpus() or 1, "key": self.prefix}

    def _operator(self, F: Any) -> Any:
        return F.contrib.SyncBatchNorm


class _PixelShuffle(HybridBlock):
    _LAYOUT: str

    def __init__(self, factor: Sizes) -> None:
        super().__init__()
        self._factors = per_axis("factor", factor, self._LAYOUT)

    def __repr__(self) -> str:
        shown = self._factors if len(self._factors) > 1 else self._factors[0]
        return f"{type(self).__name__}({shown})"

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        # An axis at a time, since MXNet could not load a transpose of more than six axes.
        count = len(self._factors)
        for at, factor in reversed(list(enumerate(self._factors))):
            x = F.reshape(x, shape=(0, -4, -1, factor, -2))
            x = F.transpose(x, axes=(0, 1, *range(3, 4 + at), 2, *range(4 + at, 3 + count)))
            x = F.reshape(x, shape=(0,) * (2 + at) + (-3,) + (0,) * (count - at - 1))
        return x


class PixelShuffle1D(_PixelShuffle):
    """Enlarges 'NCW' sequences by `factor`, from as many times the channels."""

    _LAYOUT = "NCW"


class PixelShuffle2D(_PixelShuffle):
    """Enlarges 'NCHW' images: each run of channels becomes a block of `factor` pixels a side.

    >>> mx.gluon.contrib.nn.PixelShuffle2D(2)(nd.arange(4).reshape(1, 4, 1, 1)).tolist()
    [[[[0.0, 1.0], [2.0, 3.0]]]]
    """

    _LAYOUT = "NCHW"


class PixelShuffle3D(_PixelShuffle):
    """As `PixelShuffle2D`, for 'NCDHW' volumes."""

    _LAYOUT = "NCDHW"
