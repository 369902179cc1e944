"""Parameters, and dicts of them."""

from ._constant import Constant
from ._dialects import tensor_types
from ._parameter import DeferredInitializationError, Parameter
from ._parameter_dict import ParameterDict

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]
