//! MXNet's format, dense and sparse, and the detection of formats.
#![no_main]

#[path = "../../crates/io/tests/common/mod.rs"]
mod common;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    common::check_file(bytes);
    _ = ndweave_io::read_array(bytes);
});
