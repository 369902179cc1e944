"""The order of the layers holds, and the check of it notices each kind of fault."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = runpy.run_path(str(ROOT / "scripts/layers.py"))
SOUND = {
    "runtime/Cargo.toml": "",
    "runtime/src/lib.rs": "mod window; mod work; pub use window::Window;",
    "runtime/src/work.rs": '// An Array uses crate::Window.\nconst NAME: &str = "crate::window";',
    "runtime/src/window/mod.rs": "mod fuse; use crate::work::{self, Step}; pub struct Window;",
    "runtime/src/window/fuse.rs": "use super::Window;",
    "array/Cargo.toml": "[dependencies]\nndweave-runtime = '1'",
    "array/src/lib.rs": "pub struct Array;",
}


def faults(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return list(LAYERS["faults_in"](folder, ["runtime", "array"]))


def test_the_layers_are_in_order():
    assert list(LAYERS["faults_in"](ROOT / "crates", LAYERS["CRATES"])) == []
    assert list(LAYERS["faults_in_python"](ROOT / "python/ndweave", LAYERS["PYTHON_LAYERS"])) == []


def test_comments_strings_and_a_parents_items_are_no_fault(tmp_path):
    assert faults(tmp_path, SOUND) == []


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("runtime/src/work.rs", "use crate::{Other, window::{fuse as f}};", "cycle"),
        ("runtime/src/work.rs", "use crate::Window;", "cycle"),
        ("runtime/src/work.rs", "fn f() { super::window::close() }", "cycle"),
        ("runtime/src/work.rs", "fn f(_: &Array) {}", "names Array"),
        ("array/src/lib.rs", "static IS_MXNET: bool = true;", "names MXNET"),
        ("runtime/Cargo.toml", "[dependencies]\nndweave-array = '1'", "depends on array"),
        ("other/Cargo.toml", "", "no place"),
    ],
)
def test_a_planted_fault_is_found(tmp_path, file, text, expected):
    [fault] = faults(tmp_path, SOUND | {file: text})
    assert expected in fault


def test_a_python_import_from_a_later_layer_is_found(tmp_path):
    (tmp_path / "low").mkdir()
    (tmp_path / "low/a.py").write_text("from ..high import x\ndef f():\n    from .. import high")
    (tmp_path / "high.py").write_text("from .low.a import f")
    found = LAYERS["faults_in_python"](tmp_path, ["low", "high"])
    assert list(found) == ["low/a.py imports high, which is a later layer"]


def test_the_files_that_the_architecture_page_names_exist():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"(?<![\w/])\w+/(?:src|tests)/[\w/.]*\w", page)
    assert len(paths) > 40
    assert [path for path in paths if not (ROOT / "crates" / path).exists()] == []
