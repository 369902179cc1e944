//! What must hold for any input. The property tests and the targets in `fuzz/` share it.
#![allow(dead_code)]

use ndweave_io::store::{InMemory, Location, Opened, Reader};
use ndweave_io::{Archive, Format, Saved, load_opened, read, write};
use ndweave_layout::{ErrorKind, Result};

pub fn opened(bytes: &[u8]) -> Opened {
    let source = Box::new(InMemory(bytes.to_vec()));
    Opened::Ranged(Reader::new(source, String::new()))
}

/// Arrays in a form that can be compared.
pub fn canonical(saved: Saved) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Only the first format holds sparse arrays, and only the second complex ones.
    if write(&mut bytes, saved.clone(), Format::Params).is_err() {
        bytes.clear();
        write(&mut bytes, saved, Format::Npz).unwrap();
    }
    bytes
}

fn converted(bytes: &[u8]) -> Result<Saved> {
    let (mut archive, mut copy) = (Archive::new(opened(bytes))?, Vec::new());
    let all = archive.find(None)?;
    match archive.convert(&all, &mut copy, Format::Params, &|_| {}) {
        Err(error) if error.kind() == ErrorKind::DType => {
            copy.clear();
            archive.convert(&all, &mut copy, Format::Npz, &|_| {})?;
        }
        outcome => outcome?,
    }
    Ok(read(&copy[..]).expect("what was written can be read"))
}

/// Every way of reading gives the same arrays, or every way calls the file bad. Says which.
pub fn check_file(bytes: &[u8]) -> bool {
    let loaded = load_opened(opened(bytes)).map(canonical);
    if let Err(error) = &loaded {
        assert_eq!(error.kind(), ErrorKind::Format, "{error}");
        assert!(!error.message().contains(char::is_control), "{error:?}");
    }
    assert_eq!(read(bytes).map(canonical).ok(), loaded.clone().ok());
    assert_eq!(converted(bytes).map(canonical).ok(), loaded.clone().ok());
    loaded.is_ok()
}

/// A URL is refused, or reads back from its printed form and has no place for a password.
pub fn check_location(text: &str) {
    let Ok(location) = Location::parse(text) else {
        return;
    };
    let (Location::S3 { bucket: host, .. }
    | Location::Hdfs {
        authority: host, ..
    }) = &location
    else {
        return;
    };
    assert!(!host.contains(['@', '/', '?', '#']), "{host}");
    assert_eq!(Location::parse(location.to_string()).unwrap(), location);
}

/// A `.npy` file around a header's text.
pub fn npy(header: &[u8], values: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY\x02\x00", &length[..], header, values].concat()
}

/// A safetensors file around a header's text.
pub fn safetensors(header: &[u8], values: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header, values].concat()
}
