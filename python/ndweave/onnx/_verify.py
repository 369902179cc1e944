"""Runs an exported model in ONNX Runtime, and compares it with the original."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import _ValueError
from ._file import need
from ._inputs import Inputs
from ._model import Model
from ._nodes import Nodes

# The operators that look up rows, and the attribute that counts those.
_TABLES = {"Embedding": "input_dim", "_contrib_SparseEmbedding": "input_dim", "one_hot": "depth"}


def runtime() -> Any:
    """ONNX Runtime, with its telemetry off. It reads the variable when it is first imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    module = need("onnxruntime")
    module.disable_telemetry_events()
    return module


def run(contents: bytes, inputs: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
    """The outputs of a serialised model on the CPU."""
    module = runtime()
    options = module.SessionOptions()
    # Its errors are raised, so its log would only say them twice.
    options.log_severity_level = 4
    try:
        session = module.InferenceSession(contents, options, ["CPUExecutionProvider"])
        return list(session.run(None, inputs))
    except Exception as error:  # Its exceptions have no common base.
        raise _ValueError(f"ONNX Runtime cannot run the exported model: {error}") from error


def _whole_numbers(nodes: Nodes, shortest: int) -> dict[str, tuple[int, int]]:
    """The range of each input that serves as indices or as the lengths of sequences."""
    ranges: dict[int, tuple[int, int]] = {}
    for at, node in reversed(list(enumerate(nodes.all))):
        sources = [source for source, _ in node.inputs]
        if table := next((_TABLES[name] for name in node.names if name in _TABLES), None):
            ranges[sources[0]] = (0, node.get(table) - 1)
        elif node.get("use_sequence_length") or node.get("use_length"):
            ranges[sources[-1]] = (1, shortest)
        elif at in ranges and len(sources) == 1:
            ranges[sources[0]] = ranges[at]
    return {name: ranges[at] for name, (at, _) in nodes.variables.items() if at in ranges}


def sample(model: Model, inputs: Inputs) -> dict[str, NDArray[Any]]:
    """Seeded random inputs in the shapes of the example."""
    rng, shapes, made = np.random.default_rng(0), inputs.trials[0], {}
    shortest = min((it for shape in shapes.values() for it in shape[:2]), default=1)
    ranges = _whole_numbers(model.nodes, max(shortest, 1))
    for name, shape in shapes.items():
        dtype = inputs.dtypes[name]
        if name in ranges or dtype.kind != "f":
            low, high = ranges.get(name, (0, 255 if dtype == np.uint8 else 1))
            made[name] = np.asarray(rng.integers(low, high, shape, endpoint=True), dtype)
        else:
            made[name] = np.asarray(rng.uniform(0, 1, shape), dtype)
    return made


def differences(
    model: Model, contents: bytes, inputs: dict[str, NDArray[Any]]
) -> list[tuple[float, float]]:
    """For each output, the largest difference and the largest finite magnitude.

    Equal infinities agree, and so does NaN with NaN. Any other mismatch of those, or of the shapes,
    is an infinite difference.
    """
    ours, found = model.predictor(**inputs), []
    results = ours if isinstance(ours, list) else [ours]
    for result, other in zip(results, run(contents, inputs), strict=True):
        want, got = result.asnumpy().astype(float), np.asarray(other, float)
        magnitude = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        if want.shape != got.shape:
            found.append((np.inf, magnitude))
            continue
        differs = (want != got) & ~(np.isnan(want) & np.isnan(got))
        gaps = np.nan_to_num(np.abs(want[differs] - got[differs]), nan=np.inf, posinf=np.inf)
        found.append((float(gaps.max(initial=0)), magnitude))
    return found
