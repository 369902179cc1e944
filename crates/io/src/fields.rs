//! Reading the fields of a binary file. Where the size is known, a field is checked against the
//! bytes that are left before anything is allocated for it.

use std::io::{self, Read};

use ndweave_layout::{Error, Result};

use crate::entry::{cut_short, damaged, unsupported};

pub(crate) struct Fields<R> {
    pub input: R,
    size: Option<u64>,
    position: u64,
    /// Where the last field began.
    field: u64,
}

impl<R: Read> Fields<R> {
    pub fn new(input: R, size: Option<u64>) -> Self {
        Self {
            input,
            size,
            position: 0,
            field: 0,
        }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// The error for a last field that makes no sense.
    pub fn damaged(&self, what: impl std::fmt::Display) -> Error {
        damaged(self.field, what)
    }

    /// The error for the last field, if it may be sound but is beyond what ndweave reads.
    pub fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        unsupported(self.field, what)
    }

    /// Checks that a field of `count` bytes could follow.
    pub fn expect(&self, count: u64, what: &dyn Fn() -> String) -> Result<()> {
        match self.size.map(|size| size - self.position) {
            Some(left) if count > left => Err(cut_short(self.position, &what(), count, left)),
            _ => Ok(()),
        }
    }

    /// Accounts for a field that the caller skips.
    pub fn pass(&mut self, count: u64, what: &dyn Fn() -> String) -> Result<()> {
        self.expect(count, what)?;
        self.field = self.position;
        self.position += count;
        Ok(())
    }

    pub fn fill(&mut self, to: &mut [u8], what: &dyn Fn() -> String) -> Result<()> {
        self.pass(to.len() as u64, what)?;
        match read_up_to(&mut self.input, to).map_err(|error| read_error(error, self.field))? {
            got if got == to.len() => Ok(()),
            got => Err(cut_short(self.field, &what(), to.len() as u64, got as u64)),
        }
    }

    /// A field whose length the caller has held to a limit.
    pub fn vec(&mut self, count: usize, what: &str) -> Result<Vec<u8>> {
        self.expect(count as u64, &|| what.into())?;
        let mut bytes = vec![0; count];
        self.fill(&mut bytes, &|| what.into())?;
        Ok(bytes)
    }

    pub fn bytes<const N: usize>(&mut self, what: &str) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes, &|| what.into())?;
        Ok(bytes)
    }

    pub fn u32(&mut self, what: &str) -> Result<u32> {
        self.bytes(what).map(u32::from_le_bytes)
    }

    pub fn i32(&mut self, what: &str) -> Result<i32> {
        self.bytes(what).map(i32::from_le_bytes)
    }

    pub fn u64(&mut self, what: &str) -> Result<u64> {
        self.bytes(what).map(u64::from_le_bytes)
    }
}

/// Fills `to` unless the input ends first, and returns how many bytes it got.
pub(crate) fn read_up_to(input: &mut dyn Read, to: &mut [u8]) -> io::Result<usize> {
    let mut got = 0;
    while got < to.len() {
        match input.read(&mut to[got..]) {
            Ok(0) => break,
            Ok(count) => got += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                ndweave_array::runtime::check_interrupt().map_err(io::Error::other)?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(got)
}

/// Tells a store's failure from a decompressor's complaint about the field at byte `at`.
pub(crate) fn read_error(error: io::Error, at: u64) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof, Unsupported};
    error.downcast().unwrap_or_else(|error| match error.kind() {
        InvalidData | InvalidInput | UnexpectedEof | Unsupported => damaged(at, error),
        _ => error.into(),
    })
}
