//! Atomic writes. A [`Draft`] collects a new file's bytes, and replaces the old file only when it
//! is committed. Each store supplies the [`Sink`] behind it.

use std::io::{self, Write};
use std::path::Path;
use std::process;

use ndweave_layout::{Error, ErrorKind, Result, ensure, error};

use super::{Location, Sink, locate, to_io};

/// Smaller writes are gathered up to this many bytes.
const GATHER: usize = 128 << 10;
/// What [`Draft::commit_with`] puts in the place of a companion file while it replaces the other.
/// No reader of indexes or of JSON accepts it, MXNet's included.
const UNFINISHED: &[u8] = b"ndweave: unfinished save\n";

/// Refuses the contents of a companion file whose [`Draft::commit_with`] was cut off.
pub fn check_is_finished(contents: &[u8]) -> Result<()> {
    ensure!(
        contents != UNFINISHED,
        Format,
        "a save stopped while it was replacing this file and the one that goes with it, so this \
         one was left void; save both again"
    );
    Ok(())
}

/// A file that is being written. The old one stays whole until [`Draft::commit`], and for good if
/// the draft is dropped, a write fails or the process dies. A pipe or a device is written directly.
///
/// A draft belongs to the process that made it. A forked child can only drop it, to no effect.
pub struct Draft {
    /// Nothing, once a write has failed.
    sink: Option<Box<dyn Sink>>,
    location: Location,
    gathered: Vec<u8>,
    owner: u32,
}

impl Draft {
    pub(super) fn new(sink: Box<dyn Sink>, location: Location) -> Self {
        Self {
            sink: Some(sink),
            location,
            gathered: Vec::with_capacity(GATHER),
            owner: process::id(),
        }
    }

    /// Puts what was written in the place of the old file, durably.
    pub fn commit(mut self) -> Result<()> {
        let outcome = self.pass_on(&[]).and_then(|()| self.take_sink()?.commit());
        outcome.map_err(|error| self.located(error))
    }

    /// Commits this file and a text file that describes it, such as an index or a symbol. No store
    /// replaces two files at once, so the old companion is made void first. However the process
    /// ends, neither file is then read with the wrong version of the other.
    pub fn commit_with(mut self, mut companion: Self) -> Result<()> {
        // What is slow or likely to fail comes first, while both old files are still whole.
        self.prepare()?;
        companion.prepare()?;
        if companion.replaces_a_file()? {
            let mut void = companion.location.create()?;
            void.write_all(UNFINISHED)?;
            void.commit()?;
        }
        self.commit()?;
        companion.commit()
    }

    /// Says about how many bytes will be written, so that S3's parts can all be of one size.
    pub fn expect_size(&mut self, size: u64) {
        if let Some(sink) = &mut self.sink {
            sink.expect_size(size);
        }
    }

    /// The name under which the bytes can be seen as they are written, if they can.
    pub(crate) fn visible_path(&self) -> Option<&Path> {
        self.sink.as_ref()?.visible_path()
    }

    /// Ends without a commit, as a killed process would: what is under the visible name stays.
    pub(crate) fn abandon(mut self) {
        if let Ok(sink) = self.take_sink() {
            sink.abandon();
        }
    }

    /// Whether a write failed or was interrupted, after which the draft cannot be committed.
    pub(crate) fn has_failed(&self) -> bool {
        self.sink.is_none()
    }

    fn prepare(&mut self) -> Result<()> {
        let outcome = self.pass_on(&[]).and_then(|()| {
            let mut sink = self.take_sink()?;
            sink.prepare().map(|()| self.sink = Some(sink))
        });
        outcome.map_err(|error| self.located(error))
    }

    /// Whether there is an old file. One that cannot be looked at is taken to be there.
    fn replaces_a_file(&self) -> Result<bool> {
        Ok(match &self.location {
            Location::Local(path) => {
                let is_in_place =
                    |draft: &Path| draft.canonicalize().ok() == path.canonicalize().ok();
                path.is_file() && !self.visible_path().is_some_and(is_in_place)
            }
            remote => match remote.open() {
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Err(error) => error.kind() != ErrorKind::Io(io::ErrorKind::NotFound),
                Ok(_) => true,
            },
        })
    }

    fn located(&self, error: Error) -> Error {
        locate(error, &self.location.to_string())
    }

    fn take_sink(&mut self) -> Result<Box<dyn Sink>> {
        ensure!(
            self.owner == process::id(),
            Value,
            "the file is being written by the process that forked this one"
        );
        let failed = || error!(Value, "an earlier write failed, so the file was given up");
        self.sink.take().ok_or_else(failed)
    }

    /// Gives the sink what was gathered, and then `bytes`.
    fn pass_on(&mut self, bytes: &[u8]) -> Result<()> {
        let mut sink = self.take_sink()?;
        sink.write(&self.gathered)?;
        self.gathered.clear();
        match bytes.len() {
            ..GATHER => self.gathered.extend_from_slice(bytes),
            _ => sink.write(bytes)?,
        }
        self.sink = Some(sink);
        Ok(())
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.sink.is_some() && self.gathered.len() + bytes.len() <= GATHER {
            self.gathered.extend_from_slice(bytes);
        } else {
            self.pass_on(bytes)
                .map_err(|error| to_io(self.located(error)))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on(&[])
            .map_err(|error| to_io(self.located(error)))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.owner != process::id() {
            std::mem::forget(self.sink.take());
        }
    }
}
