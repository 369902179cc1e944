#!/usr/bin/env python3
"""Write the operator reference and the tutorial's notebook. With --check, only compare them."""

import doctest
import inspect
import json
import re
import sys
from collections import defaultdict
from types import ModuleType
from typing import Any

import derived
import ndweave as mx
from ndweave._core import Operator

DOCS = derived.ROOT / "docs"
MXNET = ["nd", "nd.random", "nd.linalg", "nd.sparse", "nd.image", "nd.contrib"]
NUMPY = ["np", "np.fft", "np.linalg", "np.random", "npx", "npx.image", "npx.random"]
INTRODUCTION = """# Operator reference

<!-- Generated from the operator table by scripts/manual.py. -->

`help` of any function gives its parameters and an example. The operators of `nd` also take `out`.
`mx.sym` has them too, as do `invoke` in Rust and the [other languages](languages.md), where
those of `nd.contrib`, `nd.image` and `nd.linalg` have names such as `_contrib_box_nms`.
"""


def namespace(path: str) -> ModuleType:
    module: Any = mx
    for name in path.split("."):
        module = getattr(module, name)
    return module


def functions(path: str) -> list[tuple[list[str], Any]]:
    """Each function of a namespace once, with all its names there."""
    names, found = defaultdict(list), {}
    module = namespace(path)
    # The `dir` of `np` also has the names that it leaves to NumPy.
    members = vars(module).items() if path.split(".")[0] == "np" else inspect.getmembers(module)
    for name, member in sorted(members, key=lambda it: (it[0].lower(), it[0])):
        if callable(member) and not isinstance(member, type) and not name.startswith("_"):
            key = member._names[0] if isinstance(member, Operator) else id(member)
            names[key].append(name)
            found[key] = member
    return [(names[key], member) for key, member in found.items()]


def parameters(function: Any) -> str:
    listed = inspect.signature(function).parameters.values()
    bare = (it.replace(annotation=it.empty) for it in listed if it.name not in ("out", "name"))
    return ", ".join(str(it).removesuffix("=Ellipsis") for it in bare)


def summary(function: Any) -> str:
    return " ".join(inspect.cleandoc(function.__doc__).partition("\n\n")[0].split())


def table(path: str, elsewhere: set[str]) -> str:
    """An operator in `elsewhere` has been described already, so it is only named."""
    rows, repeated = [], []
    for names, function in functions(path):
        row = getattr(function, "__wrapped__", function)
        quoted = ", ".join(f"`{name}`" for name in names)
        if isinstance(row, Operator) and row._names[0] in elsewhere:
            repeated.append(quoted)
            continue
        if isinstance(row, Operator):
            elsewhere.add(row._names[0])
        taken = [f"`{parameters(function) or ' '}`"] if path in MXNET else []
        cells = (it.replace("|", "\\|") for it in [quoted, *taken, summary(function)])
        rows.append(f"| {' | '.join(cells)} |\n")
    heading = "| Name | Parameters | Result |\n|---|---|---|\n"
    text = (heading if path in MXNET else "| Name | Result |\n|---|---|\n") + "".join(rows)
    again = f"\nAs described elsewhere on this page: {', '.join(repeated)}.\n"
    return f"\n## {path}\n" + f"\n{text}" * bool(rows) + again * bool(repeated)


def reference() -> str:
    described: set[str] = set()
    # The flat `nd.linalg_*` and `nd.random_*` spellings come last, after their own namespaces.
    order = sorted(MXNET + NUMPY, key=lambda it: (it in NUMPY, it == "nd.sparse", it == "nd"))
    tables = {path: table(path, described) for path in order}
    links = ", ".join(f"[`{path}`](#{path.replace('.', '')})" for path in MXNET + NUMPY)
    return f"{INTRODUCTION}\n{links}\n" + "".join(tables[path] for path in MXNET + NUMPY)


def cell(nth: int, text: str) -> dict[str, Any]:
    """The odd parts of the page are its examples."""
    if nth % 2 == 0:
        lines = text.strip().splitlines(keepends=True)
        return {"id": str(nth), "cell_type": "markdown", "metadata": {}, "source": lines}
    examples = doctest.DocTestParser().get_examples(text)
    cells = {"id": str(nth), "cell_type": "code", "metadata": {}, "execution_count": None}
    # A notebook shows only the last value of a cell.
    sources = [f"display({it.source.strip()})\n" if it.want else it.source for it in examples[:-1]]
    lines = "".join([*sources, examples[-1].source]).strip().splitlines(keepends=True)
    return cells | {"source": lines, "outputs": []}


def notebook() -> str:
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    page = page.replace(" It is also\n[a notebook](tutorial.ipynb).", "")
    parts = re.split(r"(?s)```python\n(.*?)```\n", page)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    contents = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"kernelspec": kernel},
        "cells": [cell(nth, text) for nth, text in enumerate(parts) if text.strip()],
    }
    return json.dumps(contents, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    wanted = {DOCS / "operators.md": reference(), DOCS / "tutorial.ipynb": notebook()}
    sys.exit(derived.update(wanted))
