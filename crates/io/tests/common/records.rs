//! What must hold of RecordIO for any bytes. The property tests and the fuzzer share it.

use ndweave_io::recordio::{Reader, parse_index, write_record};
use ndweave_io::store::{self, InMemory};
use ndweave_layout::ErrorKind;

pub fn reader(bytes: &[u8]) -> Reader {
    let source = Box::new(InMemory(bytes.to_vec()));
    Reader::new(store::Reader::new(source, String::new()))
}

/// As a file, the bytes are read or refused with a place. As a record, they come back.
pub fn check_records(bytes: &[u8]) {
    let mut file = reader(bytes);
    loop {
        let start = file.position();
        match file.read() {
            Ok(Some(record)) => assert!(file.position() >= start + 8 + record.len() as u64),
            Ok(None) => break assert_eq!(start, bytes.len() as u64),
            Err(error) => {
                assert_eq!((error.kind(), file.position()), (ErrorKind::Format, start));
                break assert!(error.message().contains("byte "), "{error}");
            }
        }
    }
    let mut written = Vec::new();
    let length = write_record(&mut written, bytes).unwrap();
    assert_eq!(length, written.len() as u64);
    let mut file = reader(&written);
    assert_eq!(file.read().unwrap().unwrap(), bytes);
    assert_eq!(file.read().unwrap(), None);
}

/// The bytes are refused with a place, or mean the same once they are written out again.
pub fn check_index(bytes: &[u8]) {
    match parse_index(bytes) {
        Err(error) => {
            let has_place = ["byte ", "line "].map(|it| error.message().contains(it));
            assert!(has_place.contains(&true), "{error}");
        }
        Ok(entries) => {
            let lines = entries.iter().map(|(key, at)| format!("{key}\t{at}\r\n\n"));
            let text = format!("\u{feff}{}", lines.collect::<String>());
            assert_eq!(parse_index(text.as_bytes()).unwrap(), entries);
        }
    }
}
