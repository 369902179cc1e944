#!/usr/bin/env python3
"""Write the type stubs that come from the operator table. With --check, only compare them."""

import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import derived
from ndweave import _core, _table
from ndweave.np import _native, _ufuncs
from ndweave.symbol.numpy import _ufuncs as symbolic_ufuncs

PACKAGE = derived.ROOT / "python" / "ndweave"
HEADER = """# Generated from the operator table by scripts/stubs.py.
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import DTypeLike

from {dots}_core import NDArray
from {dots}context import Context

"""


CONTROL_FLOW = "".join(
    f"from ._control_flow import {name} as {name}\n" for name in ("cond", "foreach", "while_loop")
)
HAND_WRITTEN_CONTRIB = """from ._adamw import adamw_update as adamw_update
from ._adamw import mp_adamw_update as mp_adamw_update
from ._multi_updates import multi_adamw_update as multi_adamw_update
from ._multi_updates import multi_lamb_update as multi_lamb_update
from ._multi_updates import multi_mp_adamw_update as multi_mp_adamw_update
from ._multi_updates import multi_mp_lamb_update as multi_mp_lamb_update

"""


HAND_WRITTEN_SPARSE = """from ._sparse_arithmetic import *
from ._sparse_classes import *
from ._sparse_creation import *

"""


UFUNC_HEADER = """from ._native import ufunc

_OURS: dict[Any, ufunc]
"""


NP_FUNCTION_HEADER = """from ._arguments import ArrayLike, DTypeLike, Ints, Out, Result, Viewed
from ._native import ndarray

"""


SYMBOL_HEADER = HEADER.partition("\n")[0] + "\nfrom .symbol import _Function\n\n"
SYMBOL_MODULES = {
    "op": _table.SYMBOLIC,
    "_internal": _table.INTERNAL,
    "contrib": _table.CONTRIB,
    "image": _table.IMAGE,
    "linalg": _table.LINALG,
    "sparse": _table.SPARSE,
}


def functions(operators: Mapping[str, _core.Operator], as_methods: bool = False) -> str:
    lines = []
    for name, operator in sorted(operators.items()):
        signature = operator._typed_signature
        if as_methods:
            signature = re.sub(r"^\(\w+: NDArray", "(self", signature)
        summary = (operator.__doc__ or "").splitlines()[0]
        lines += [f"def {name}{signature}:", f'    """{summary}"""']
    indent = "    " if as_methods else ""
    return "".join(f"{indent}{line}\n" for line in lines)


def in_npx(operators: Mapping[str, _core.Operator]) -> str:
    """There the results are arrays of `np`, and an embedding's sizes may be left out."""
    text = re.sub(r"-> .*", lambda it: it[0].replace("NDArray", "ndarray"), functions(operators))
    return re.sub(r"\b((?:in|out)put_dim: int),", r"\1 = ...,", text)


def tidy(path: Path, text: str) -> str:
    for command in (["check", "--fix-only", "--quiet"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--stdin-filename", str(path)]
        text = subprocess.run(
            ruff, input=text, text=True, stdout=subprocess.PIPE, check=True
        ).stdout
    return text


def main() -> int:
    inner, outer = HEADER.format(dots=".."), HEADER.format(dots=".")
    methods = functions(_table.METHODS, as_methods=True)
    stubs = {
        "ndarray/op.pyi": inner + functions(_table.PUBLIC),
        "ndarray/contrib.pyi": inner
        + CONTROL_FLOW
        + HAND_WRITTEN_CONTRIB
        + functions(_table.CONTRIB),
        "ndarray/image.pyi": inner + functions(_table.IMAGE),
        "ndarray/sparse.pyi": inner + HAND_WRITTEN_SPARSE + functions(_table.SPARSE),
        "ndarray/linalg.pyi": inner + functions(_table.LINALG),
        "ndarray/_internal.pyi": inner + functions(_table.INTERNAL),
        "_operator_methods.pyi": f"{outer}class OperatorMethods:\n{methods}",
    }
    for module, operators in SYMBOL_MODULES.items():
        header = SYMBOL_HEADER + (CONTROL_FLOW if module == "contrib" else "")
        stubs[f"symbol/{module}.pyi"] = header + "".join(
            f"{name}: _Function\n" for name in sorted(operators)
        )
    of_np = {
        "numpy/_internal": (".", _table.NPI),
        "numpy/_ufuncs": (".", vars(symbolic_ufuncs)["__all__"]),
        "numpy_extension/_layers": ("..numpy.", _table.SYMBOLIC_NPX),
        "numpy_extension/image": ("..numpy.", _table.NPX_IMAGE),
    }
    for module, (package, names) in of_np.items():
        header = SYMBOL_HEADER.replace(".symbol import _", f"{package}_symbol import ")
        stubs[f"symbol/{module}.pyi"] = header + "".join(
            f"{it}: Function\n" for it in sorted(names)
        )
    generated = HEADER.partition("\n")[0] + "\n"
    for module, operators in {"_layers": _table.NPX, "image": _table.NPX_IMAGE}.items():
        stubs[f"npx/{module}.pyi"] = inner + "from ..np import ndarray\n\n" + in_npx(operators)
    stubs["np/_ufuncs.pyi"] = f"{generated}from typing import Any\n\n{UFUNC_HEADER}" + "".join(
        f"{name}: ufunc\n" for name in sorted(vars(_ufuncs)["__all__"])
    )
    stubs["np/_functions.pyi"] = f"{generated}{NP_FUNCTION_HEADER}" + "".join(
        f'def {it["name"]}{it["signature"]}:\n    """{it["doc"].splitlines()[0]}"""\n'
        for it in _native.describe_functions()
    )
    return derived.update(
        {PACKAGE / name: tidy(PACKAGE / name, text) for name, text in stubs.items()}
    )


if __name__ == "__main__":
    sys.exit(main())
