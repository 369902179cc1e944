//! The reader of a RecordIO file. It checks each part's header, and names the byte of any damage.

use std::path::Path;

use ndweave_array::warning;
use ndweave_layout::{Error, Result, ensure, error};

use super::spool::leftovers_of;
use super::{FIRST, LAST, LENGTH_BITS, MAGIC, MAX_RECORD, MIDDLE, NAME, WHOLE, padding};
use crate::entry::{cut_short, damaged};
use crate::format::foreign_to;
use crate::naming;
use crate::store::{self, Location, Opened, locate};

/// Reads the records of a file in order, or from the positions in its index. A forked child may go
/// on using it, with a position of its own.
///
/// ```
/// # use ndweave_io::recordio::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("data.rec");
/// let mut writer = Writer::create(&path)?;
/// writer.write(b"first")?;
/// let position = writer.write(b"second")?;
/// writer.finish()?;
///
/// let mut reader = Reader::open(&path)?;
/// assert_eq!(reader.read()?.unwrap(), b"first");
/// assert_eq!(reader.read_at(position)?, b"second");
/// assert_eq!(reader.read()?, None);
/// # Ok::<(), ndweave_layout::Error>(())
/// ```
pub struct Reader {
    input: store::Reader,
}

impl Reader {
    /// Opens a path, or a `file://`, `s3://` or `hdfs://` URL.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let attempt = || {
            let location = Location::parse(path)?;
            let opened = location.open().and_then(Opened::into_reader);
            let input = match (opened, unfinished_writer(&location)) {
                (Ok(input), Some(advice)) => {
                    warning::once("partial file", NAME, || advice)?;
                    input
                }
                (Err(why), Some(advice)) => {
                    return Err(Error::new(
                        why.kind(),
                        format!("{}; {advice}", why.message()),
                    ));
                }
                (opened, None) => opened?,
            };
            Ok(Self::new(input))
        };
        attempt().map_err(naming(NAME))
    }

    #[doc(hidden)]
    pub fn new(input: store::Reader) -> Self {
        Self { input }
    }

    /// What errors call the file.
    #[doc(hidden)]
    pub fn label(&self) -> &str {
        self.input.label()
    }

    /// The byte at which the next record starts.
    pub fn position(&self) -> u64 {
        self.input.position()
    }

    /// Moves to the start of a record.
    pub fn seek(&mut self, position: u64) {
        self.input.set_position(position);
    }

    /// The next record, or nothing at the end. After an error the position is as it was.
    pub fn read(&mut self) -> Result<Option<Vec<u8>>> {
        if self.position() == self.input.size() {
            return Ok(None);
        }
        self.read_at(self.position()).map(Some)
    }

    /// The record that starts at `position`. Reading goes on after it.
    pub fn read_at(&mut self, position: u64) -> Result<Vec<u8>> {
        let before = self.position();
        self.seek(position);
        let outcome = self.record().inspect_err(|_| self.seek(before));
        outcome.map_err(naming(NAME))
    }

    /// The position of every record, and then the size of the file. It reads only the headers.
    #[doc(hidden)]
    pub fn scan(&mut self) -> Result<Vec<u64>> {
        let mut attempt = || {
            let mut positions = Vec::new();
            self.seek(0);
            while self.input.left() > 0 {
                let at = self.position();
                let (place, length) = self.part_header()?;
                self.expect(length + padding(length), "a record")?;
                self.seek(self.position() + (length + padding(length)) as u64);
                positions.extend(matches!(place, WHOLE | FIRST).then_some(at));
            }
            positions.push(self.position());
            Ok(positions)
        };
        attempt().map_err(naming(NAME))
    }

    fn record(&mut self) -> Result<Vec<u8>> {
        let (start, size, mut record) = (self.position(), self.input.size(), Vec::new());
        if start >= size {
            return Err(self.located(error!(
                Format,
                "there is no record at byte {start}: the file ends at byte {size}. \
                 It is cut short, or the index is another file's"
            )));
        }
        loop {
            let at = self.position();
            let (place, length) = self.part_header()?;
            let checked = check_part(at == start, place, record.len() + length);
            checked.map_err(|error| self.located(damaged(at, error.message())))?;
            self.expect(length + padding(length), "a record")?;
            self.input.append(length as u64, &mut record)?;
            self.input.fill(&mut [0; 3][..padding(length)])?;
            if matches!(place, WHOLE | LAST) {
                return Ok(record);
            }
            record.extend_from_slice(&MAGIC);
        }
    }

    /// The place and the length of the next part.
    fn part_header(&mut self) -> Result<(u32, usize)> {
        let (at, mut header) = (self.position(), [0; 8]);
        let present = self.input.left().min(8) as usize;
        self.input.fill(&mut header[..present])?;
        self.seek(at);
        if !MAGIC.starts_with(&header[..present.min(4)]) {
            let mut sample = Vec::new();
            self.input.append(self.input.left().min(512), &mut sample)?;
            let what = "no record starts there; if an index led there, it may be another file's";
            return Err(self.located(match at {
                0 => foreign_to("a RecordIO file", &sample),
                _ => damaged(at, what),
            }));
        }
        self.expect(8, "a record's header")?;
        self.seek(at + 8);
        let [_, _, _, _, word @ ..] = header;
        let word = u32::from_le_bytes(word);
        Ok((word >> LENGTH_BITS, word as usize & MAX_RECORD))
    }

    fn expect(&self, count: usize, what: &str) -> Result<()> {
        match (count as u64, self.input.left()) {
            (count, left) if count <= left => Ok(()),
            (count, left) => Err(self.located(cut_short(self.position(), what, count, left))),
        }
    }

    fn located(&self, error: Error) -> Error {
        locate(error, self.input.label())
    }
}

/// What to tell the user if a writer of this file ended without finishing, and left records behind.
fn unfinished_writer(location: &Location) -> Option<String> {
    if location.is_remote() {
        return leftovers_of(location).last().map(ToString::to_string);
    }
    Some(format!(
        "a writer of {location} was never closed, and its records are in {}; rename that file to \
         use them, or delete it",
        location.leftover()?.display()
    ))
}

fn check_part(starts_record: bool, place: u32, length_so_far: usize) -> Result<()> {
    match (starts_record, place) {
        (true, WHOLE | FIRST) | (false, MIDDLE | LAST) => {}
        (true, MIDDLE | LAST) => return Err(error!(Format, "this is the middle of a record")),
        (false, WHOLE | FIRST) => return Err(error!(Format, "the record before is unfinished")),
        _ => return Err(error!(Format, "a part has the unknown flag {place}")),
    }
    ensure!(
        length_so_far <= MAX_RECORD,
        Format,
        "a record is longer than the limit of {MAX_RECORD} bytes"
    );
    Ok(())
}
