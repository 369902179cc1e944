//! A buffered reader over any store, which adapts how far it reads ahead to the pattern of reads.

use std::io::{self, Read, Seek, SeekFrom};

use ndweave_layout::{Result, ensure, error};

use super::{Location, Source, locate, to_io};

/// Reads a [`Source`]. It fetches more at a time while it is read in order, and little after a
/// jump, so that neither a scan nor a look-up pays for the other.
pub struct Reader {
    source: Box<dyn Source>,
    label: String,
    location: Option<Location>,
    position: u64,
    buffer: Vec<u8>,
    buffer_start: u64,
    /// Where the last fetch ended, and the most that it could have read ahead.
    fetched_to: u64,
    window: usize,
}

impl Reader {
    /// Starts at the first byte. `label` is what errors call the source, and may be empty.
    pub fn new(source: Box<dyn Source>, label: String) -> Self {
        Self {
            source,
            label,
            location: None,
            position: 0,
            buffer: Vec::new(),
            buffer_start: 0,
            fetched_to: 0,
            window: 0,
        }
    }

    /// What errors call the source.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Where the source is, if it was opened by a path or a URL.
    pub(crate) fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    pub(super) fn set_location(&mut self, location: Location) {
        self.location = Some(location);
    }

    /// Gives up what has been read ahead.
    pub(crate) fn free_buffer(&mut self) {
        self.buffer = Vec::new();
    }

    /// How many bytes the source has.
    pub fn size(&self) -> u64 {
        self.source.size()
    }

    /// Where the next read starts.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Moves to any position, at no cost.
    pub fn set_position(&mut self, position: u64) {
        self.position = position;
    }

    /// How many bytes follow the position.
    pub fn left(&self) -> u64 {
        self.size().saturating_sub(self.position)
    }

    /// The size of read at which the source is fastest.
    pub fn best_read(&self) -> usize {
        self.source.read_ahead().1
    }

    /// Reads exactly as many bytes as `to` holds.
    pub fn fill(&mut self, to: &mut [u8]) -> Result<()> {
        ensure!(
            to.len() as u64 <= self.left(),
            Format,
            "the file is cut short: at byte {}, {} bytes are needed and {} are left",
            self.position,
            to.len(),
            self.left()
        );
        let buffered = self.take_buffered(to);
        match &mut to[buffered..] {
            [] => Ok(()),
            rest => self.fetch(rest).map_err(|error| locate(error, &self.label)),
        }
    }

    /// Reads exactly `count` bytes, which the caller knows to be there, onto the end of `to`.
    pub fn append(&mut self, count: u64, to: &mut Vec<u8>) -> Result<()> {
        let (start, more) = (to.len(), usize::try_from(count).unwrap_or(usize::MAX));
        let refused = |_| error!(OutOfMemory, "cannot allocate {count} bytes");
        to.try_reserve(more).map_err(refused)?;
        to.resize(start + more, 0);
        self.fill(&mut to[start..])
    }

    fn take_buffered(&mut self, to: &mut [u8]) -> usize {
        let skipped = self.position.checked_sub(self.buffer_start);
        let held = skipped.and_then(|skipped| self.buffer.get(usize::try_from(skipped).ok()?..));
        let held = held.unwrap_or_default();
        let count = held.len().min(to.len());
        to[..count].copy_from_slice(&held[..count]);
        self.position += count as u64;
        count
    }

    fn fetch(&mut self, to: &mut [u8]) -> Result<()> {
        let (fewest, most) = self.source.read_ahead();
        self.window = match self.position == self.fetched_to {
            true => (self.window * 2).clamp(fewest, most),
            false => fewest,
        };
        if to.len() >= self.window {
            self.source.read_at(self.position, to)?;
            self.position += to.len() as u64;
            self.fetched_to = self.position;
            return Ok(());
        }
        // The buffer is taken out first, so that a failed fetch leaves no stale bytes to be read.
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.resize(self.left().min(self.window as u64) as usize, 0);
        self.source.read_at(self.position, &mut buffer)?;
        self.fetched_to = self.position + buffer.len() as u64;
        (self.buffer, self.buffer_start) = (buffer, self.position);
        self.take_buffered(to);
        Ok(())
    }
}

impl Read for Reader {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        let count = self.left().min(to.len() as u64) as usize;
        self.fill(&mut to[..count]).map_err(to_io)?;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
