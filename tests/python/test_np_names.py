"""The dialect that `ndweave.np` speaks under NumPy's name and under MXNet's."""

import textwrap

import pytest
from support import run, run_python


def test_under_numpys_name_only_the_users_modules_get_ndweave(tmp_path):
    installed = tmp_path / "elsewhere"
    (installed / "library-1.0.dist-info").mkdir(parents=True)
    (installed / "library.py").write_text("import numpy\n")
    (tmp_path / "helper.py").write_text("from numpy import ones\nfrom numpy.linalg import norm\n")
    script = f"""
        import sys
        sys.path.append({str(installed)!r})
        import numpy as np, numpy.random, helper, library, scipy.special
        from numpy.polynomial import Polynomial
        print(np.__name__, numpy.random.__name__, library.numpy.__name__, sys.argv[1:])
        print(type(helper.ones(1)) is np.ndarray, helper.norm is np.linalg.norm)
        print(scipy.special.erf(np.zeros(1)), Polynomial([1, 2])(np.ones(1)))
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    assert run_python("-m", "ndweave", "--numpy", tmp_path / "script.py", "-x").stdout == (
        "ndweave.np ndweave.np.random numpy ['-x']\nTrue True\n[0.] [3.]\n"
    )


# These are the answers of MXNet 1.9.1.
MXNETS = """
    xp = mx.np
    w = xp.array([1, 2])
    w.attach_grad()
    with mx.autograd.record():
        y = (w * w * 0.25).sum()
    y.backward()
    a = xp.arange(4)
    a.reshape(2, 2)[:] = 9
    a.reshape(2, 2).T[:] = 9
    a[::2][:] = 9
    a[2:][:] = 7
    total = a.sum()
    made = w, a, xp.full(2, 1), xp.ones(1), xp.eye(1), xp.linspace(0, 1), xp.random.rand(), a[0]
    print(w.grad.tolist(), a.tolist(), total.asnumpy().shape, {str(it.dtype) for it in made})
"""
ANSWERS = "[0.5, 1.0] [0.0, 1.0, 7.0, 7.0] () {'float32'}\n"


@pytest.mark.parametrize("switch", ["mx.npx.set_np()", "mx.install_as_mxnet()"])
def test_under_mxnets_name_the_dialect_is_mxnets(switch):
    assert run(f"    {switch}{MXNETS}").stdout == ANSWERS


def test_mxnet_gives_those_answers(real_mxnet):
    assert real_mxnet(f"    mx.npx.set_np(){MXNETS}") == ANSWERS
