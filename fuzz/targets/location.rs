//! Paths and URLs. Nothing is opened.
#![no_main]

#[path = "../../crates/io/tests/common/mod.rs"]
mod common;

libfuzzer_sys::fuzz_target!(|text: &str| common::check_location(text));
