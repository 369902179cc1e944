"""What the families of models share: the classifier's frame, runs of layers, and the registry."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

from ....base import _AssertionError
from ....context import Context, cpu
from ... import nn
from ...block import Block, HybridBlock
from ...contrib.nn import HybridConcurrent
from ..model_store import get_model_file

Folder = str | os.PathLike[str] | None
Contexts = Context | list[Context] | None
_Model = TypeVar("_Model", bound="Classifier", covariant=True)
_Net = TypeVar("_Net", bound="Classifier")
_Key = TypeVar("_Key")
_Row = TypeVar("_Row")


class Classifier(HybridBlock):
    """A model for images of (batch, 3, height, width). `output` turns `features` into scores."""

    features: nn.HybridSequential
    output: HybridBlock

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))


class Builder(Protocol[_Model]):
    """The function that makes one of the zoo's models."""

    def __call__(
        self, pretrained: bool = False, ctx: Contexts = None, root: Folder = None, **kwargs: Any
    ) -> _Model: ...


# By the names that `get_model` and the store know.
MODELS: dict[str, Builder[Classifier]] = {}


def chain(*layers: Block) -> nn.HybridSequential:
    """The layers in turn. Having no prefix, it adds nothing to their names."""
    block = nn.HybridSequential(prefix="")
    block.add(*layers)
    return block


def side_by_side(*branches: Block) -> HybridConcurrent:
    """The branches on one input, with their channels joined."""
    block = HybridConcurrent(axis=1, prefix="")
    block.add(*branches)
    return block


def rectified() -> list[Block]:
    return [nn.BatchNorm(), nn.Activation("relu")]


def conv(channels: int, kernel: int, stride: int = 1, **options: Any) -> nn.Conv2D:
    """A convolution that is padded to keep its size, and by default has no bias."""
    options.setdefault("use_bias", False)
    return nn.Conv2D(channels, kernel, stride, kernel // 2, **options)


def stem(channels: int) -> list[Block]:
    """The first layers of a ResNet or a DenseNet, which leave a quarter of each side."""
    return [conv(channels, 7, 2), *rectified(), nn.MaxPool2D(3, 2, 1)]


def choose(what: str, table: Mapping[_Key, _Row], key: _Key) -> _Row:
    if key not in table:
        raise _AssertionError(f"{what} must be one of {list(table)}, not {key!r}")
    return table[key]


def trained(net: _Net, name: str, pretrained: bool, ctx: Contexts, root: Folder) -> _Net:
    """Loads the parameters that the store has under this name, if they are wanted."""
    if pretrained:
        net.load_parameters(get_model_file(name, root), ctx=cpu() if ctx is None else ctx)
    return net


def register(name: str, get: Callable[..., _Net], function: str | None = None) -> Builder[_Net]:
    """Gives `get` the name and the signature of a model's public function."""

    def builder(
        pretrained: bool = False, ctx: Contexts = None, root: Folder = None, **kwargs: Any
    ) -> _Net:
        return get(pretrained, ctx, root, **kwargs)

    builder.__name__ = builder.__qualname__ = (function or name).replace(".", "_")
    builder.__module__ = __name__.rpartition(".")[0]
    builder.__doc__ = f'The model that `get_model("{name}")` gives. See that for the arguments.'
    MODELS[name] = builder
    return builder
