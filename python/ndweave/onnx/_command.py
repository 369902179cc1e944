"""`ndweave convert PREFIX model.onnx`. The command's other forms are in the `cli` crate."""

import argparse
import sys

import numpy as np

from ..base import MXNetError, _NotImplementedError, _ValueError
from . import _verify
from ._builder import Shape
from ._model import Model, describe

_DIFFERENT, _TROUBLE, _INTERRUPTED = 1, 2, 130


def _named_shape(text: str) -> tuple[str | None, Shape]:
    name, _, extents = text.rpartition("=")
    try:
        listed = [it.strip() for it in extents.replace("x", ",").split(",")]
        shape = tuple(None if it in ("?", "-1") else int(it) for it in listed)
        if all(it is None or it > 0 for it in shape):
            return name or None, shape
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"write it as data=1,3,224,224, not {text!r}")


def _named_dtype(text: str) -> tuple[str | None, str]:
    name, _, dtype = text.rpartition("=")
    try:
        return name or None, np.dtype(dtype).name
    except (TypeError, SyntaxError):
        raise argparse.ArgumentTypeError(f"write it as data=int32, not {text!r}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("ndweave convert", description="Export a saved model to ONNX")
    add = parser.add_argument
    add("source", metavar="PREFIX", help="The model in PREFIX-symbol.json and PREFIX-0000.params")
    add("destination", metavar="MODEL.onnx", help="The path or URL to write")
    add("--format", choices=["onnx"], help="For a destination with another extension")
    add("--epoch", type=int, default=0, help="The number in the name of the parameters' file")
    add(
        "--shape",
        type=_named_shape,
        action="append",
        default=[],
        metavar="NAME=SHAPE",
        help="The shape of an input, such as data=1,3,224,224. The batch stays open, and so does "
        "an axis given as -1. May be repeated [default: all that the model allows is open]",
    )
    add(
        "--dtype",
        type=_named_dtype,
        action="append",
        default=[],
        metavar="NAME=DTYPE",
        help="The dtype of an input. May be repeated [default: that of the parameters]",
    )
    add(
        "--verify",
        action="store_true",
        help="Run both models on one random input, and print the largest difference. The exit "
        "status is 1 if that is beyond the tolerance",
    )
    add(
        "--tolerance",
        type=float,
        help="The difference that --verify allows, as a fraction of an output's largest value if "
        "that is above 1 [default: 1e-4, or 1e-2 for a model with float16]",
    )
    return parser


def _convert(options: argparse.Namespace) -> int:
    if options.source.lower().endswith(".onnx"):
        raise _NotImplementedError("ndweave exports ONNX, and cannot import it; use ONNX Runtime")
    if options.epoch < 0:
        raise _ValueError(f"--epoch must be an integer from 0, not {options.epoch}")
    if options.verify:
        _verify.runtime()
    prefix = options.source.removesuffix("-symbol.json")
    model = Model(f"{prefix}-symbol.json", f"{prefix}-{options.epoch:04d}.params")
    only = model.input_names[0] if len(model.input_names) == 1 else "data"
    shapes, dtypes = (
        {name or only: it for name, it in given} for given in (options.shape, options.dtype)
    )
    inputs = model.inputs(shapes, dtypes)
    exported = model.write(inputs, options.destination)
    print(describe(exported), flush=True)
    if not options.verify:
        return 0
    found = _verify.differences(model, exported.SerializeToString(), _verify.sample(model, inputs))
    gap, magnitude = max(found)
    print(f"largest difference from ONNX Runtime: {gap:.3g}, among values up to {magnitude:.3g}")
    is_half = any(it.dtype == np.float16 for it in model.parameters.values())
    usual = 1e-2 if is_half or np.dtype(np.float16) in inputs.dtypes.values() else 1e-4
    tolerance = usual if options.tolerance is None else options.tolerance
    if all(gap <= tolerance * max(magnitude, 1) for gap, magnitude in found):
        return 0
    print(f"ndweave: the models differ by more than the tolerance, {tolerance:g}", file=sys.stderr)
    return _DIFFERENT


def main(arguments: list[str]) -> int:
    """Runs with the arguments after `convert`, and returns the exit status."""
    parser = _parser()
    try:
        options = parser.parse_args(arguments)
        if not (
            options.format or ".onnx" in (options.source[-5:], options.destination[-5:].lower())
        ):
            parser.error("--verify is for ONNX, so the destination must end in .onnx")
        return _convert(options)
    except SystemExit as usage:
        return _TROUBLE if usage.code else 0
    except MXNetError as error:
        print(f"ndweave: {str(error).removeprefix('export_model: ')}", file=sys.stderr)
        return _TROUBLE
    except KeyboardInterrupt:
        return _INTERRUPTED
