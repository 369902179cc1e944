"""The stress tests can fail."""

from support import ROOT, run_python


def test_the_differential_tester_catches_planted_faults():
    assert run_python(ROOT / "tests" / "stress" / "planted.py").stderr.endswith("OK\n")
