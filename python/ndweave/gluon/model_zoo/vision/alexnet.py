"""AlexNet, in the single-tower form of Krizhevsky, 2014."""

from typing import Any

from ... import nn
from ._common import Classifier, Contexts, Folder, chain, register, trained

__all__ = ["AlexNet", "alexnet"]

# Channels, kernel, stride and padding, and whether pooling follows.
_CONVOLUTIONS = [
    (64, 11, 4, 2, True),
    (192, 5, 1, 2, True),
    (384, 3, 1, 1, False),
    (256, 3, 1, 1, False),
    (256, 3, 1, 1, True),
]


class AlexNet(Classifier):
    """Five convolutions and three dense layers.

    >>> len(mx.gluon.model_zoo.vision.AlexNet(classes=10).features)
    13
    """

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain()
            for channels, kernel, stride, padding, pools in _CONVOLUTIONS:
                self.features.add(nn.Conv2D(channels, kernel, stride, padding, activation="relu"))
                if pools:
                    self.features.add(nn.MaxPool2D(3, 2))
            self.features.add(nn.Flatten())
            for _ in range(2):
                self.features.add(nn.Dense(4096, "relu"), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def _get(pretrained: bool, ctx: Contexts, root: Folder, **kwargs: Any) -> AlexNet:
    return trained(AlexNet(**kwargs), "alexnet", pretrained, ctx, root)


alexnet = register("alexnet", _get)
