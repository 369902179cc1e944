"""The operator table, sorted into MXNet's namespaces."""

from . import _core

OPERATORS = {operator.__name__: operator for operator in _core.operators()}

PUBLIC = {name: op for name, op in OPERATORS.items() if not name.startswith("_")}
INTERNAL = {name: op for name, op in OPERATORS.items() if name.startswith("_")}
CONTRIB, IMAGE, LINALG = (
    {name.removeprefix(prefix): op for name, op in OPERATORS.items() if name.startswith(prefix)}
    for prefix in ("_contrib_", "_image_", "_linalg_")
)
_ALSO_SPARSE = """
    ElementWiseSum Embedding FullyConnected LinearRegressionOutput LogisticRegressionOutput
    MAERegressionOutput abs adam_update add_n arccos arccosh arcsin arcsinh arctan arctanh
    broadcast_add broadcast_div broadcast_minus broadcast_mul broadcast_plus broadcast_sub
    cast_storage cbrt ceil clip concat cos cosh degrees dot elemwise_add elemwise_div elemwise_mul
    elemwise_sub exp expm1 fix floor ftrl_update gamma gammaln log log10 log1p log2 make_loss mean
    negative norm radians relu rint round rsqrt sgd_mom_update sgd_update sigmoid sign sin sinh
    slice sqrt square stop_gradient sum take tan tanh trunc where zeros_like
"""
SPARSE = {name: OPERATORS[name] for name in _ALSO_SPARSE.split()} | {
    name: OPERATORS[f"_sparse_{name}"] for name in ("adagrad_update", "retain")
}
# Among symbols, `var` makes a variable.
SYMBOLIC = {"variance" if name == "var" else name: op for name, op in PUBLIC.items()}
METHODS = {name: op for name, op in OPERATORS.items() if op._is_method}


def find(name: str) -> _core.Operator:
    """The operator with this name. Pickles of operators call this."""
    return OPERATORS[name]
