"""Image classifiers, with the layers and the names of parameters that MXNet's have."""

from typing import Any as _Any

from .... import _lazy, _listing
from ....base import _ValueError

_lazy.import_submodules(__name__, "alexnet densenet inception mobilenet resnet squeezenet vgg")

from . import _common
from .alexnet import *
from .densenet import *
from .inception import *
from .mobilenet import *
from .resnet import *
from .squeezenet import *
from .vgg import *


def get_model(name: str, **kwargs: _Any) -> _common.Classifier:
    """A model by its name, such as 'resnet50_v1', 'vgg16_bn' or 'mobilenetv2_1.0'.

    With `pretrained`, it has parameters that were trained on ImageNet, on `ctx`. Their file is kept
    in the folder `root`; see `model_store.get_model_file`. Other keywords go to the model's class.

    >>> net = mx.gluon.model_zoo.vision.get_model("mobilenet0.25", classes=10)
    >>> net.initialize()
    >>> net(nd.zeros((2, 3, 32, 32))).shape
    (2, 10)
    """
    if (builder := _common.MODELS.get(str(name).lower())) is None:
        raise _ValueError(f"get_model: {name!r} is none of {', '.join(sorted(_common.MODELS))}")
    return builder(**kwargs)


_listing.hide_all_imports(__name__)
