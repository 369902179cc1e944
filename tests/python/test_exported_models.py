"""Models with control flow or in `np`, passed between MXNet and ndweave."""

import ndweave as mx
import pytest
from exported_models import MODELS, export, largest_error
from support import ROOT

each_model = pytest.mark.parametrize("name", MODELS)


@each_model
def test_a_model_that_mxnet_exported_gives_its_outputs(name):
    folder = ROOT / "tests" / "frozen" / "graphs"
    assert largest_error(mx.Predictor(folder / name), name, folder) < 1e-4


@each_model
def test_our_export_gives_what_the_block_gave(name, tmp_path):
    export(mx, name, tmp_path)
    assert largest_error(mx.Predictor(tmp_path / name), name, tmp_path) < 1e-4


@each_model
def test_mxnet_runs_our_export(real_mxnet, name, tmp_path):
    export(mx, name, tmp_path)
    code = """
        sys.path.insert(0, sys.argv[1])
        from exported_models import largest_error
        name, folder = sys.argv[2:]
        mx.npx.set_np(name == "numpy", name == "numpy")
        files = f"{folder}/{name}-symbol.json", ["data"], f"{folder}/{name}-0000.params"
        net, array = mx.gluon.SymbolBlock.imports(*files), (mx.np if name == "numpy" else nd).array
        print(largest_error(lambda x: net(array(x)), name, folder))
    """
    assert float(real_mxnet(code, ROOT / "tests" / "python", name, tmp_path)) < 1e-4
