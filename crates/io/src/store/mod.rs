//! Where bytes are kept: a disk, S3 or HDFS. Stores know nothing of formats.
//!
//! A [`Location`] opens as a [`Reader`], which fetches ranges, or starts a [`Draft`], which
//! replaces the file only when it is committed. Their errors name the location, and never a
//! credential.
//!
//! ```
//! # use ndweave_io::store::*; use std::io::Write;
//! # let folder = tempfile::tempdir()?;
//! let location = Location::parse(folder.path().join("greeting"))?;
//! let mut draft = location.create()?;
//! draft.write_all(b"hello, world")?;
//! draft.commit()?;
//!
//! let (mut reader, mut word) = (location.open()?.into_reader()?, [0; 5]);
//! reader.set_position(7);
//! reader.fill(&mut word)?;
//! assert_eq!((&word, reader.size()), (b"world", 12));
//! # Ok::<(), ndweave_layout::Error>(())
//! ```

mod disk;
mod draft;
mod location;
mod open;
mod reader;
#[cfg(feature = "remote")]
mod remote;
#[cfg(not(feature = "remote"))]
mod remote {
    pub(super) use absent as open;
    pub(super) use absent as create;

    pub fn server(_: &super::Location) -> Option<String> {
        None
    }

    pub fn absent<T>(_: &super::Location) -> super::Result<T> {
        Err(ndweave_layout::error!(
            Value,
            "S3 and HDFS are not available: ndweave was built without its `remote` feature"
        ))
    }
}

use std::io::{self, Read};
use std::path::Path;

pub(crate) use disk::Visibility;
pub use draft::Draft;
pub(crate) use draft::check_is_finished;
pub use location::Location;
use ndweave_layout::{Error, ErrorKind, Result};
pub use reader::Reader;

use crate::text;

/// Bytes that can be read in any order. A forked child may go on reading them.
pub trait Source: Send + Sync {
    /// How many bytes there are.
    fn size(&self) -> u64;

    /// Fills `to` from `offset` on. The range lies inside the source.
    fn read_at(&self, offset: u64, to: &mut [u8]) -> Result<()>;

    /// The fewest and the most bytes that are worth fetching before they are asked for.
    fn read_ahead(&self) -> (usize, usize) {
        (4 << 10, 128 << 10)
    }
}

/// A store's side of a [`Draft`]. Dropping it discards what was written.
trait Sink: Send {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Does all of a commit that can be done without touching the old file. No write follows it.
    fn prepare(&mut self) -> Result<()>;

    fn commit(self: Box<Self>) -> Result<()>;

    /// Says about how many bytes will be written, before the first.
    fn expect_size(&mut self, _size: u64) {}

    /// The name under which the bytes can be seen as they are written, if they can.
    fn visible_path(&self) -> Option<&Path> {
        None
    }

    /// Ends without a commit, and leaves any bytes that readers can already see. Dropping the sink would
    /// remove them. It is for a RecordIO writer that was cut off, whose records must not be lost.
    fn abandon(self: Box<Self>) {}
}

/// A source in memory.
pub struct InMemory<T>(pub T);

impl<T: AsRef<[u8]> + Send + Sync> Source for InMemory<T> {
    fn size(&self) -> u64 {
        self.0.as_ref().len() as u64
    }

    fn read_at(&self, offset: u64, to: &mut [u8]) -> Result<()> {
        to.copy_from_slice(&self.0.as_ref()[offset as usize..][..to.len()]);
        Ok(())
    }
}

/// An open file.
pub enum Opened {
    /// It has a size, and can be read in any order.
    Ranged(Reader),
    /// A pipe or a device, which can be read once and may have no end.
    Stream {
        /// What errors call it.
        label: String,
        /// Its contents.
        bytes: Box<dyn Read + Send>,
    },
}

impl Opened {
    /// What messages call the file.
    pub fn label(&self) -> &str {
        match self {
            Self::Ranged(reader) => reader.label(),
            Self::Stream { label, .. } => label,
        }
    }

    /// The whole of a text file. See [`text::decode`].
    pub fn into_text(self) -> Result<String> {
        let (label, mut bytes) = (self.label().to_owned(), Vec::new());
        let mut reader = self.into_buffered()?;
        reader.append(reader.size(), &mut bytes)?;
        let text = check_is_finished(&bytes).and_then(|()| text::decode(&bytes));
        text.map_err(|error| locate(error, &label))
    }

    /// A reader, for which a stream is first read into memory.
    pub fn into_buffered(self) -> Result<Reader> {
        match self {
            Self::Ranged(reader) => Ok(reader),
            Self::Stream { label, mut bytes } => buffer_stream(Vec::new(), &mut bytes, &label),
        }
    }

    /// The reader, for a caller that has no use for a stream.
    pub fn into_reader(self) -> Result<Reader> {
        match self {
            Self::Ranged(reader) => Ok(reader),
            Self::Stream { label, .. } => {
                let kind = ErrorKind::Io(io::ErrorKind::NotSeekable);
                let error = Error::new(kind, "this is a pipe or a device; copy it to a file first");
                Err(locate(error, &label))
            }
        }
    }
}

/// Keeps the rest of a stream in memory, after the `head` that has been read from it.
pub(crate) fn buffer_stream(mut head: Vec<u8>, rest: &mut dyn Read, label: &str) -> Result<Reader> {
    let outcome = rest.read_to_end(&mut head);
    outcome.map_err(|error| locate(error.into(), label))?;
    Ok(Reader::new(Box::new(InMemory(head)), label.into()))
}

/// Says which file an error is about, unless `label` is empty.
pub fn locate(error: Error, label: &str) -> Error {
    match label {
        "" => error,
        _ => Error::new(error.kind(), format!("{label}: {}", error.message())),
    }
}

/// As [`locate`], for an error about a file's contents. A store's own errors name the file already.
pub(crate) fn locate_damage(error: Error, label: &str) -> Error {
    match error.kind() {
        ErrorKind::Format => locate(error, label),
        _ => error,
    }
}

/// Carries an error through code that knows only `std::io`. `downcast` gets it back.
pub fn to_io(error: Error) -> io::Error {
    match error.kind() {
        // The standard library retries `Interrupted`, so Ctrl-C must not be given that kind.
        ErrorKind::Io(kind) if kind != io::ErrorKind::Interrupted => io::Error::new(kind, error),
        _ => io::Error::other(error),
    }
}
