"""The type stubs declare what exists, and only that."""

import ast
from pathlib import Path

import ndweave as mx
import pytest

PACKAGE = Path(mx.__file__).parent


def declared(stub, inside=None):
    body = ast.parse((PACKAGE / stub).read_text(encoding="utf-8")).body
    if inside:
        [body] = (node.body for node in body if getattr(node, "name", None) == inside)
    definitions = {node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    annotated = {node.target.id for node in body if isinstance(node, ast.AnnAssign)}
    imports = [node.names for node in body if isinstance(node, ast.ImportFrom)]
    definitions |= {name.name for names in imports for name in names if name.asname == name.name}
    return definitions | annotated | {n.targets[0].id for n in body if isinstance(n, ast.Assign)}


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_ndarray():
    names = declared("_core.pyi", "NDArray") | declared("_operator_methods.pyi", "OperatorMethods")
    assert public(names) == public(dir(mx.nd.NDArray))
    assert names <= set(dir(mx.nd.NDArray))


def test_the_extension_module():
    assert public(declared("_core.pyi")) == public(dir(mx._core))


def test_the_table_of_np_functions():
    assert declared("np/_functions.pyi") == set(vars(mx.np._functions)["__all__"])


def test_the_extension_of_np():
    assert public(declared("np/_native.pyi")) == public(dir(mx._core.np))
    assert public(declared("np/_native.pyi", "ufunc")) == public(dir(mx.np.ufunc))
    own, inherited = declared("np/_native.pyi", "ndarray"), declared("_core.pyi", "NDArray")
    assert public(own) <= public(dir(mx.np.zeros(1))) <= own | inherited


@pytest.mark.parametrize("module", ["op", "contrib", "image"])
def test_operators(module):
    assert public(declared(f"ndarray/{module}.pyi")) == public(dir(getattr(mx.nd, module)))
