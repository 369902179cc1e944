//! Writing records.

use std::io::Write;
use std::path::Path;

use ndweave_layout::{Result, ensure, error};

use super::index::check_key;
use super::{FIRST, LAST, LENGTH_BITS, MAGIC, MAX_RECORD, MIDDLE, NAME, WHOLE, padding};
use crate::naming;
use crate::store::{Draft, Location};

/// Writes records as MXNet does. They replace the old file only at [`Writer::finish`]: if the
/// writer is dropped, a write fails or the process dies, that file stays whole.
///
/// ```
/// # use ndweave_io::recordio::*;
/// # let folder = tempfile::tempdir()?;
/// # let (path, index) = (folder.path().join("data.rec"), folder.path().join("data.idx"));
/// let mut writer = Writer::create_indexed(&path, &index)?;
/// writer.write_keyed("7", b"seven")?;
/// writer.write_keyed("8", b"eight")?;
/// writer.finish()?;
/// assert_eq!(read_index(&index)?, [("7".into(), 0), ("8".into(), 16)]);
/// # Ok::<(), ndweave_layout::Error>(())
/// ```
pub struct Writer {
    records: Draft,
    index: Option<Draft>,
    position: u64,
}

fn draft(path: &Path) -> Result<Draft> {
    let draft = Location::parse(path).and_then(|location| location.create());
    draft.map_err(naming(NAME))
}

impl Writer {
    /// Starts a file at a path, or at a `file://`, `s3://` or `hdfs://` URL.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            records: draft(path.as_ref())?,
            index: None,
            position: 0,
        })
    }

    /// Starts a file and its index.
    pub fn create_indexed(path: impl AsRef<Path>, index: impl AsRef<Path>) -> Result<Self> {
        let index = Some(draft(index.as_ref())?);
        Ok(Self {
            index,
            ..Self::create(path)?
        })
    }

    /// The byte at which the next record will start.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Adds a record of less than 512 MiB, and returns its position.
    pub fn write(&mut self, record: &[u8]) -> Result<u64> {
        let start = self.position;
        self.position += write_record(&mut self.records, record).map_err(naming(NAME))?;
        Ok(start)
    }

    /// As [`Writer::write`], and enters the record in the index.
    pub fn write_keyed(&mut self, key: &str, record: &[u8]) -> Result<u64> {
        let mut attempt = || {
            check_key(key)?;
            let absent = || error!(Value, "there is no index; use `create_indexed`");
            let (index, start) = (self.index.as_mut().ok_or_else(absent)?, self.position);
            self.position += write_record(&mut self.records, record)?;
            writeln!(index, "{key}\t{start}")?;
            Ok(start)
        };
        attempt().map_err(naming(NAME))
    }

    /// Puts the file in place, durably, and then its index.
    pub fn finish(mut self) -> Result<()> {
        let attempt = || {
            // An index that cannot be written must not cost the old records.
            self.index.as_mut().map_or(Ok(()), Write::flush)?;
            self.records.commit()?;
            self.index.map_or(Ok(()), Draft::commit)
        };
        attempt().map_err(naming(NAME))
    }
}

/// Writes one record to a stream, and returns how many bytes that took.
pub fn write_record(to: &mut dyn Write, record: &[u8]) -> Result<u64> {
    ensure!(
        record.len() <= MAX_RECORD,
        Value,
        "a record of {} bytes is too long; the format's limit is {MAX_RECORD}",
        record.len()
    );
    let (mut start, mut written) = (0, 0);
    let mut part = |place: u32, bytes: &[u8]| {
        let word = (place << LENGTH_BITS | bytes.len() as u32).to_le_bytes();
        let fields = [&MAGIC[..], &word, bytes, &[0; 3][..padding(bytes.len())]];
        written += fields.iter().map(|field| field.len() as u64).sum::<u64>();
        fields.iter().try_for_each(|field| to.write_all(field))
    };
    let words = record.as_chunks::<4>().0.iter().enumerate();
    for (at, _) in words.filter(|&(_, word)| *word == MAGIC) {
        part(
            if start == 0 { FIRST } else { MIDDLE },
            &record[start..at * 4],
        )?;
        start = at * 4 + 4;
    }
    part(if start == 0 { WHOLE } else { LAST }, &record[start..])?;
    Ok(written)
}
