"""Results recorded from MXNet, in tests/conformance."""

import importlib.util

import pytest
from support import ROOT

CORPUS = ROOT / "tests" / "conformance"

# The cases that need a feature ndweave lacks: whole files, or single cases.
WAITING = {
    "symbols": ["files/model-symbol.json"],
}


@pytest.fixture(scope="module")
def check():
    spec = importlib.util.spec_from_file_location("check", CORPUS / "check.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    "group", ["core", "indexing", "npshape", "autograd", "nn", "sparse", "linalg", "files"]
)
def test_exactly_the_waiting_cases_fail(check, group):
    cases = check.load_cases(CORPUS, group)
    outcomes = zip(cases, check.observe("ndweave", cases), strict=True)
    faults = {case["id"]: check.fault(case, outcome) for case, outcome in outcomes}
    waiting = {name for names in WAITING.values() for name in names if name.startswith(group + "/")}
    excused = {case for case in faults if case.partition(":")[0] in waiting}

    assert len(faults) > len(excused)
    assert {case.partition(":")[0] for case in excused} == waiting
    assert {case: why for case, why in faults.items() if why and case not in excused} == {}
    assert [case for case in excused if not faults[case]] == [], "take these out of WAITING"
