"""The stress tests can fail."""

import numpy
import pytest
from support import ROOT, run, run_python


def test_the_differential_tester_catches_planted_faults():
    assert run_python(ROOT / "tests" / "stress" / "planted.py").stderr.endswith("OK\n")


@pytest.mark.skipif(numpy.__version__ < "2.3", reason="the oracle is a recent NumPy")
def test_the_comparison_with_numpy_catches_planted_faults():
    code = """
        from numpy_dialect import planted, tester
        for kind, (name, library) in planted.FAULTS.items():
            assert not tester.examine(f"np.{name}", 40).differences, kind
            assert tester.examine(f"np.{name}", 40, library=library).differences, kind
    """
    run(f"        sys.path.append({str(ROOT / 'tests' / 'stress')!r}){code}")
