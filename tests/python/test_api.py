"""The public names are those of the snapshots in tests/api. scripts/lint checks Rust's."""

import subprocess
import sys

import ndweave as mx
import pytest
from support import ROOT, run_python

SCRIPT = ROOT / "scripts" / "api"


@pytest.mark.servers
def test_python_and_the_command_match_their_snapshots():
    run_python(SCRIPT, "--check", "--only", "python", "--only", "command")


@pytest.mark.servers
def test_a_change_is_reported(tmp_path):
    text = (ROOT / "tests" / "api" / "python.txt").read_text(encoding="utf-8")
    (tmp_path / "python.txt").write_text(text.replace("ndweave.cpu(device_id=0)", "ndweave.cpu()"))
    command = [sys.executable, SCRIPT, "--check", "--only", "python", "--folder", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "breaks the programs that use them:\n- ndweave.cpu()\n" in done.stderr
    assert "\n+ ndweave.cpu(device_id=0)\n" in done.stderr


def test_what_a_module_imports_is_not_listed():
    expected = ["KVStore", "KVStoreBase", "TestStore", "create"]
    assert [name for name in dir(mx.kv) if not name.startswith("_")] == expected


def test_importing_loads_no_slow_module_that_it_can_do_without():
    code = """
import sys, numpy
before = set(sys.modules)
import ndweave
print(*{"hashlib", "numpy.random", "pathlib"} & set(sys.modules) - before)
"""
    assert run_python("-c", code).stdout.split() == []
