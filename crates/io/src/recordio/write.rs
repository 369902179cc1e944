//! Writing records.

use std::io::Write;
use std::path::{Path, PathBuf};

use ndweave_layout::{Result, ensure};

use super::index::check_key;
use super::{FIRST, LAST, LENGTH_BITS, MAGIC, MAX_RECORD, MIDDLE, NAME, WHOLE, padding};
use crate::naming;
use crate::store::{Draft, Location, Visibility};

/// Writes records as MXNet does. They replace the old file only at [`Writer::finish`]: if the
/// writer is dropped, a write fails or the process dies, that file stays whole.
///
/// On a local disk each record reaches the system at once, so a process that dies loses none. They
/// are in the file itself if there was no old one, and otherwise beside it, with `.partial` added to
/// the name. Dropping the writer, or a failed write, removes them.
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

impl Writer {
    /// Starts a file at a path, or at a `file://`, `s3://` or `hdfs://` URL.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::start(path.as_ref(), None).map_err(naming(NAME))
    }

    /// Starts a file and its index.
    pub fn create_indexed(path: impl AsRef<Path>, index: impl AsRef<Path>) -> Result<Self> {
        Self::start(path.as_ref(), Some(index.as_ref())).map_err(naming(NAME))
    }

    fn start(records: &Path, index: Option<&Path>) -> Result<Self> {
        let (records, index) = (
            Location::parse(records)?,
            index.map(Location::parse).transpose()?,
        );
        // If only one were written in place, it would be read with the old version of the other.
        let visibility = match records.is_vacant() && index.iter().all(Location::is_vacant) {
            true => Visibility::InPlace,
            false => Visibility::Partial,
        };
        Ok(Self {
            index: index.map(|it| it.create_as(visibility)).transpose()?,
            records: records.create_as(visibility)?,
            position: 0,
        })
    }

    /// The byte at which the next record will start.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Adds a record of less than 512 MiB, and returns its position.
    pub fn write(&mut self, record: &[u8]) -> Result<u64> {
        self.append(record).map_err(naming(NAME))
    }

    fn append(&mut self, record: &[u8]) -> Result<u64> {
        let start = self.position;
        self.position += write_record(&mut self.records, record)?;
        flush_if_visible(&mut self.records)?;
        Ok(start)
    }

    /// As [`Writer::write`], and enters the record in the index.
    pub fn write_keyed(&mut self, key: &str, record: &[u8]) -> Result<u64> {
        let mut attempt = || {
            check_key(key)?;
            ensure!(
                self.index.is_some(),
                Value,
                "there is no index; use `create_indexed`"
            );
            let start = self.append(record)?;
            if let Some(index) = &mut self.index {
                writeln!(index, "{key}\t{start}")?;
                flush_if_visible(index)?;
            }
            Ok(start)
        };
        attempt().map_err(naming(NAME))
    }

    /// Puts the file and its index in place, durably. If the process dies in between, the index
    /// is refused when it is read.
    pub fn finish(self) -> Result<()> {
        let outcome = match self.index {
            Some(index) => self.records.commit_with(index),
            None => self.records.commit(),
        };
        outcome.map_err(naming(NAME))
    }

    /// Ends as a process that dies does, and returns the file that has the records, if one has.
    #[doc(hidden)]
    pub fn abandon(self) -> Option<PathBuf> {
        let kept = self.records.visible_path().map(Path::to_owned);
        self.index.into_iter().for_each(Draft::abandon);
        self.records.abandon();
        kept
    }
}

/// Nothing would be gained by small writes to a draft that dies with its process.
fn flush_if_visible(draft: &mut Draft) -> Result<()> {
    if draft.visible_path().is_some() {
        draft.flush()?;
    }
    Ok(())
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
