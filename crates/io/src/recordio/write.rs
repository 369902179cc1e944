//! The writer of a RecordIO file and its index, which replaces the old files only when it finishes.

use std::io::Write;
use std::path::{Path, PathBuf};

use ndweave_array::warning;
use ndweave_layout::{Error, Result, ensure};

use super::index::check_key;
use super::spool::{Leftover, Spool, leftovers_of};
use super::{NAME, write_record};
use crate::naming;
use crate::store::{Draft, Location, Visibility};

/// Writes records as MXNet does. They replace the old file only at [`Writer::finish`]: if the
/// writer is dropped, a write fails or the process dies, that file stays whole.
///
/// On a local disk each record reaches the system at once, so a process that dies loses none. They
/// are in the file itself if there was no old one, and otherwise beside it, with `.partial` added
/// to the name. Dropping the writer, or a failed write, removes them.
///
/// For S3 and HDFS, each record also goes to a copy on this machine, under `NDWEAVE_SPOOL_DIR` or
/// `~/.local/state/ndweave/spool`. The copy stays if the process dies or the upload fails.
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
    /// Where the records are going.
    location: Location,
    /// The local copy of a remote file.
    spool: Option<Spool>,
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
        let mut writer = Self {
            index: index.map(|it| it.create_as(visibility)).transpose()?,
            records: records.create_as(visibility)?,
            location: records,
            spool: None,
            position: 0,
        };
        // Local records outlast the process by themselves, wherever their index goes.
        if writer.location.is_remote() {
            match Spool::create(&writer.location) {
                Ok(spool) => writer.spool = Some(spool),
                Err(why) => writer.go_on_without_spool(&why)?,
            }
        }
        Ok(writer)
    }

    /// A data set may be larger than the local disk, so the upload does not depend on the spool.
    fn go_on_without_spool(&mut self, why: &Error) -> Result<()> {
        self.spool = None;
        warning::once("no spool", NAME, || {
            format!(
                "{}: no local copy of the records can be kept ({}), so they are safe only once the \
                 writer is closed; set NDWEAVE_SPOOL_DIR to a folder with room for them",
                self.location,
                why.message()
            )
        })
    }

    /// The byte at which the next record will start.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Adds a record of less than 512 MiB, and returns its position.
    pub fn write(&mut self, record: &[u8]) -> Result<u64> {
        self.append(record, None).map_err(naming(NAME))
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
            self.append(record, Some(&format!("{key}\t{}\n", self.position)))
        };
        attempt().map_err(naming(NAME))
    }

    fn append(&mut self, record: &[u8], index_line: Option<&str>) -> Result<u64> {
        let start = self.position;
        match self.write_to_drafts(record, index_line) {
            // The upload cannot go on, so the spool has the only copy of the earlier records.
            Err(error) if self.records.has_failed() || self.index.iter().any(Draft::has_failed) => {
                return Err(keep_spool(self.spool.take(), error));
            }
            outcome => outcome?,
        }
        if let Some(spool) = &mut self.spool
            && let Err(why) = spool.append(record, index_line)
        {
            self.go_on_without_spool(&why)?;
        }
        Ok(start)
    }

    fn write_to_drafts(&mut self, record: &[u8], index_line: Option<&str>) -> Result<()> {
        self.position += write_record(&mut self.records, record)?;
        flush_if_visible(&mut self.records)?;
        if let (Some(index), Some(line)) = (&mut self.index, index_line) {
            index.write_all(line.as_bytes())?;
            flush_if_visible(index)?;
        }
        Ok(())
    }

    /// Puts the file and its index in place, durably. If the process dies in between, the index
    /// is refused when it is read.
    pub fn finish(self) -> Result<()> {
        let outcome = match self.index {
            Some(index) => self.records.commit_with(index),
            None => self.records.commit(),
        };
        if let Err(error) = outcome {
            return Err(naming(NAME)(keep_spool(self.spool, error)));
        }
        // What earlier writers left is now older than the file that it was meant to replace.
        if self.location.is_remote() {
            let outdated = leftovers_of(&self.location);
            outdated.into_iter().for_each(Leftover::remove);
        }
        Ok(())
    }

    /// Ends as a process that dies does, and returns the file that has the records, if one has.
    #[doc(hidden)]
    pub fn abandon(self) -> Option<PathBuf> {
        let visible = self.records.visible_path().map(Path::to_owned);
        self.index.into_iter().for_each(Draft::abandon);
        self.records.abandon();
        self.spool.and_then(Spool::keep).or(visible)
    }
}

/// Keeps the local copy after an upload has failed, and adds its path to the error.
fn keep_spool(spool: Option<Spool>, error: Error) -> Error {
    let Some(kept) = spool.and_then(Spool::keep) else {
        return error;
    };
    let (why, kept) = (error.message(), kept.display());
    let message = format!("{why}; the records so far are in {kept}");
    Error::new(error.kind(), message)
}

/// Flushes a draft that would outlast its process. Small writes to any other would gain nothing.
fn flush_if_visible(draft: &mut Draft) -> Result<()> {
    if draft.visible_path().is_some() {
        draft.flush()?;
    }
    Ok(())
}
