"""Exports a symbol, and compares ONNX Runtime's results with ndweave's."""

import ndweave as mx
import numpy as np
import onnx
from ndweave.onnx import _verify
from support import array


def declared(path):
    """The shape of each input and output of a file, with the names of its open axes."""
    graph = onnx.load(path).graph
    return {
        it.name: tuple(
            dim.dim_param or dim.dim_value or None for dim in it.type.tensor_type.shape.dim
        )
        for it in [*graph.input, *graph.output]
    }


def assert_agrees(path, predictor, inputs, tolerance=1e-4, note=""):
    ours = predictor(**{name: array(inputs[name]) for name in predictor.inputs})
    theirs = _verify.run(path.read_bytes(), {name: inputs[name] for name in predictor.inputs})
    for got, want in zip(theirs, ours if isinstance(ours, list) else [ours], strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype), note
        np.testing.assert_allclose(
            got.astype(float), want.asnumpy().astype(float), tolerance, tolerance, err_msg=str(note)
        )


def export(folder, symbol, inputs, params=None, **options):
    """The file and the predictor. `inputs` has NumPy's arrays by name."""
    predictor = mx.Predictor.from_symbol(symbol, params or {})
    shapes = {name: inputs[name].shape for name in predictor.inputs}
    dtypes = {name: inputs[name].dtype for name in predictor.inputs}
    path = folder / "model.onnx"
    mx.onnx.export_model(symbol, params or {}, shapes, dtypes, path, **options)
    return path, predictor


def random_parameters(rng, symbol, **shapes):
    """Values for the other variables, which keep the size of what flows through a deep model."""
    arguments, _, states = symbol.infer_shape(**shapes)
    names = symbol.list_arguments() + symbol.list_auxiliary_states()

    def draw(name, shape):
        if name.endswith(("_var", "_gamma")):
            return rng.uniform(0.5, 1.5, shape)
        scale = np.prod(shape[1:]) ** -0.5 if len(shape) > 1 else 0.1
        return rng.standard_normal(shape, "float32") * scale

    return {
        name: mx.nd.array(draw(name, shape))
        for name, shape in zip(names, arguments + states, strict=True)
        if name not in shapes and not name.endswith("_label")
    }
