//! RecordIO files and their indexes.
#![no_main]

#[path = "../../crates/io/tests/common/records.rs"]
mod records;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    records::check_records(bytes);
    records::check_index(bytes);
});
