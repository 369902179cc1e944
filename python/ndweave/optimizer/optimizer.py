"""Every optimiser of `mx.optimizer`, under the module name that MXNet's pickles give them."""

from ._adaptive import FTML, AdaDelta, AdaGrad, Adam, Adamax, AdamW, Ftrl, Nadam, RMSProp
from ._base import Optimizer, create, register
from ._descent import DCASGD, NAG, SGD, SGLD, Signum, Test, ccSGD
from ._layerwise import LAMB, LARS, LBSGD
from ._updater import Updater, get_updater

__all__ = ["DCASGD", "FTML", "LAMB", "LARS", "LBSGD", "NAG", "SGD", "SGLD", "AdaDelta", "AdaGrad"]
__all__ += ["Adam", "AdamW", "Adamax", "Ftrl", "Nadam", "Optimizer", "RMSProp", "Signum", "Test"]
__all__ += ["Updater", "ccSGD", "create", "get_updater", "register"]
