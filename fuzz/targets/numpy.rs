//! `.npy` and `.npz` files. An input that starts with a brace is a header, a newline and the values.
#![no_main]

#[path = "../../crates/io/tests/common/mod.rs"]
mod common;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match bytes.iter().position(|&byte| byte == b'\n') {
        Some(end) if bytes[0] == b'{' => {
            common::check_file(&common::npy(&bytes[..end], &bytes[end + 1..]))
        }
        _ => common::check_file(bytes),
    };
});
