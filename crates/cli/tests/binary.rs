//! The binary that cargo installs. `tests/python/test_command.py` covers what the command does.

use std::process::Command;

use ndweave_array::{Array, DType};

#[test]
fn it_converts_compares_and_sets_its_exit_status() {
    let folder = tempfile::tempdir().unwrap();
    for (name, length) in [("a.params", 2), ("c.npz", 3)] {
        let array = Array::ones(&[length], DType::F32).unwrap();
        ndweave_io::save(folder.path().join(name), [("w", array)]).unwrap();
    }
    let run = |line: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ndweave"));
        command.args(line.split(' ')).current_dir(&folder);
        let output = command.output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        (output.status.code().unwrap(), text)
    };
    assert_eq!(run("convert a.params b.safetensors").0, 0);
    let same = "no differences in 1 array\n";
    assert_eq!(run("diff a.params b.safetensors"), (0, same.into()));
    assert_eq!(run("diff a.params c.npz").0, 1);
    assert_eq!(run("inspect absent").0, 2);
}
