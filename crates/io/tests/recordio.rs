//! Properties of RecordIO files and their indexes.

#[path = "common/records.rs"]
mod records;

use ndweave_io::recordio::{parse_index, write_record};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use records::{check_index, check_records, reader};

const MAGIC: &[u8] = b"\x0a\x23\xd7\xce";

fn made_of(pieces: &'static [&'static [u8]]) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

fn records() -> impl Strategy<Value = Vec<Vec<u8>>> {
    prop::collection::vec(made_of(&[MAGIC, MAGIC, b"a", b"bc", b"\0\0\0\0"]), 1..5)
}

fn file(records: &[Vec<u8>]) -> (Vec<u8>, Vec<u64>) {
    let (mut bytes, mut starts) = (Vec::new(), Vec::new());
    for record in records {
        starts.push(bytes.len() as u64);
        write_record(&mut bytes, record).unwrap();
    }
    (bytes, starts)
}

#[test]
fn a_record_is_cut_only_at_an_aligned_magic_number() {
    let (bytes, _) = file(&[[b"abcd", MAGIC, MAGIC, b"e", MAGIC].concat()]);
    let parts = [
        [MAGIC, b"\x04\0\0\x20abcd"].concat(),
        [MAGIC, b"\0\0\0\x40"].concat(),
        [MAGIC, b"\x05\0\0\x60e", MAGIC, b"\0\0\0"].concat(),
    ];
    assert_eq!(bytes, parts.concat());
}

#[test]
fn a_bad_line_is_named() {
    let error = parse_index(b"0\t0\r\n\r\n1\tx\r\n").unwrap_err();
    assert!(
        error.message().starts_with("line 3 of the index "),
        "{error}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn records_come_back_in_any_order(records in records()) {
        let (bytes, starts) = file(&records);
        let mut file = reader(&bytes);
        for (record, &start) in records.iter().zip(&starts).rev() {
            prop_assert_eq!(&file.read_at(start).unwrap(), record);
        }
    }

    #[test]
    fn a_cut_inside_a_record_is_an_error(records in records(), cut: Index) {
        let (bytes, starts) = file(&records);
        let cut = cut.index(bytes.len());
        let mut file = reader(&bytes[..cut]);
        let read: Result<Vec<_>, _> = std::iter::from_fn(|| file.read().transpose()).collect();
        let whole = starts.iter().position(|&start| start == cut as u64);
        prop_assert_eq!(read.ok(), whole.map(|count| records[..count].to_vec()));
    }

    #[test]
    fn damage_is_read_or_refused(records in records(), at: Index, byte: u8) {
        let (mut bytes, _) = file(&records);
        *at.get_mut(&mut bytes) = byte;
        check_records(&bytes);
    }

    #[test]
    fn any_index_is_read_or_refused(
        bytes in made_of(&[b"1\t8\n", b"7", b"k", b"\t", b" ", b"\r", b"\n", b"\xef\xbb\xbf", b"\xff"]),
    ) {
        check_index(&bytes);
    }
}

#[test]
fn joined_indexes_may_have_any_byte_order_marks_before_a_line() {
    let marked = "\u{feff}\u{feff}1\t0\r\u{feff}2\t8\n\u{feff}\u{feff}3\t16\n";
    let plain = parse_index(b"1\t0\n2\t8\n3\t16\n").unwrap();
    assert_eq!(parse_index(marked.as_bytes()).unwrap(), plain);
}
