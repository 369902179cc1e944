"""Results recorded from MXNet, in tests/conformance."""

import importlib.util

import pytest
from support import ROOT

CORPUS = ROOT / "tests" / "conformance"

spec = importlib.util.spec_from_file_location("check", CORPUS / "check.py")
check = importlib.util.module_from_spec(spec)
spec.loader.exec_module(check)


@pytest.mark.parametrize("group", check.GROUPS)
def test_every_case_passes(group):
    cases = check.load_cases(CORPUS, group)
    outcomes = zip(cases, check.observe("ndweave", cases), strict=True)
    faults = {case["id"]: check.fault(case, outcome) for case, outcome in outcomes}
    assert faults
    assert {case: why for case, why in faults.items() if why} == {}
