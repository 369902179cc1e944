//! Writing all or nothing.

use std::io::{self, Write};
use std::process;

use ndweave_layout::{Result, ensure, error};

use super::{Sink, locate, to_io};

/// Smaller writes are gathered up to this many bytes.
const GATHER: usize = 128 << 10;

/// A file that is being written. The old one stays whole until [`Draft::commit`], and for good if the
/// draft is dropped, a write fails or the process dies. A pipe or a device is written directly.
///
/// A draft belongs to the process that made it. A forked child can only drop it, to no effect.
pub struct Draft {
    /// Nothing, once a write has failed.
    sink: Option<Box<dyn Sink>>,
    label: String,
    gathered: Vec<u8>,
    owner: u32,
}

impl Draft {
    pub(super) fn new(sink: Box<dyn Sink>, label: String) -> Self {
        Self {
            sink: Some(sink),
            label,
            gathered: Vec::with_capacity(GATHER),
            owner: process::id(),
        }
    }

    /// Puts what was written in the place of the old file, durably.
    pub fn commit(mut self) -> Result<()> {
        let outcome = self.pass_on(&[]).and_then(|()| self.take_sink()?.commit());
        outcome.map_err(|error| locate(error, &self.label))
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
                .map_err(|error| to_io(locate(error, &self.label)))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on(&[])
            .map_err(|error| to_io(locate(error, &self.label)))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.owner != process::id() {
            std::mem::forget(self.sink.take());
        }
    }
}
