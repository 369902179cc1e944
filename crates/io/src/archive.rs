//! An open file of arrays in any format. It lists them, and reads or converts them one at a time.

use std::collections::HashMap;
use std::io::Write;

use ndweave_array::{Array, runtime};
use ndweave_layout::{ErrorKind, Result, error};

use crate::entry::{Entry, Listing, Placement};
use crate::numpy::npy;
use crate::numpy::npz::Npz;
use crate::shards::ShardIndex;
use crate::store::{Opened, Reader, buffer_stream, locate, locate_damage};
use crate::values::{self, Fill, PIECE};
use crate::{Format, Saved, params, safetensors};

/// One array in a file: a name, or a position.
///
/// ```
/// # use ndweave_io::Key;
/// assert_eq!([Key::from("bias"), Key::from(2)], [Key::Name("bias".into()), Key::Position(2)]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key {
    /// The last array with this name.
    Name(String),
    /// The array at this position, from 0.
    Position(usize),
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<String> for Key {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl From<usize> for Key {
    fn from(position: usize) -> Self {
        Self::Position(position)
    }
}

/// A file whose headers have been read and checked, and none of its values.
pub struct Archive {
    label: String,
    format: Format,
    listing: Listing,
    places: Vec<Placement>,
    body: Body,
    piece: usize,
}

enum Body {
    Flat(Reader),
    Zipped(Npz),
    Sharded(Vec<Reader>),
}

impl Archive {
    /// Finds a file's format and lists its arrays.
    pub fn new(opened: Opened) -> Result<Self> {
        let reader = match opened {
            Opened::Ranged(reader) => reader,
            Opened::Stream { label, mut bytes } => {
                // The format is detected before buffering, so an endless stream of other data is
                // refused.
                let (_, head) = Format::detect(&mut bytes).map_err(|e| locate(e, &label))?;
                buffer_stream(head, &mut bytes, &label)?
            }
        };
        let label = reader.label().to_owned();
        Self::list(reader).map_err(|error| locate_damage(error, &label))
    }

    fn list(mut reader: Reader) -> Result<Self> {
        let (format, index) = match Format::detect(&mut reader) {
            Err(foreign) if foreign.kind() == ErrorKind::Format => (
                Format::Safetensors,
                Some(ShardIndex::read(&mut reader)?.ok_or(foreign)?),
            ),
            detected => (detected?.0, None),
        };
        reader.set_position(0);
        let (label, size) = (reader.label().to_owned(), reader.size());
        let piece = reader.best_read().max(PIECE);
        let flat = |(listing, places), reader| (listing, places, Body::Flat(reader));
        let (listing, places, body) = match (format, index) {
            (_, Some(index)) => {
                let (listing, places, shards) = index.list(&reader)?;
                (listing, places, Body::Sharded(shards))
            }
            (Format::Params, _) => flat(params::list(&mut reader)?, reader),
            (Format::Safetensors, _) => flat(safetensors::list(&mut reader, size)?, reader),
            (Format::Npy, _) => {
                let (entry, place) = npy::read_header(&mut reader, size)?;
                let mut listing = Listing::default();
                listing.entries.push(entry);
                flat((listing, vec![place]), reader)
            }
            (Format::Npz, _) => {
                let (npz, listing, places) = Npz::open(reader)?;
                (listing, places, Body::Zipped(npz))
            }
        };
        Ok(Self {
            label,
            format,
            listing,
            places,
            body,
            piece,
        })
    }

    /// Reads every array into main memory, even one that was saved from a GPU.
    #[must_use]
    pub fn on_host(mut self) -> Self {
        let entries = self.listing.entries.iter_mut();
        (entries.filter(|entry| !entry.device.is_host()))
            .for_each(|entry| entry.device = Default::default());
        self
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The file's arrays, in order.
    pub fn entries(&self) -> &[Entry] {
        &self.listing.entries
    }

    /// The positions of the arrays that `keys` name, or of all.
    pub fn find(&self, keys: Option<&[Key]>) -> Result<Vec<usize>> {
        let (entries, count) = (self.entries(), self.entries().len());
        let Some(keys) = keys else {
            return Ok((0..count).collect());
        };
        let names = || entries.iter().filter_map(Entry::name);
        let positions: HashMap<_, _> = names().zip(0..).collect();
        let find = |key: &Key| match key {
            Key::Position(position) if *position < count => Ok(*position),
            Key::Position(position) => Err(error!(
                Index,
                "there is no array {position}: the file has {count}"
            )),
            Key::Name(name) => positions.get(name.as_str()).copied().ok_or_else(|| {
                let hint = match names().find(|other| other.ends_with(name.as_str())) {
                    Some(similar) => format!("did you mean {similar:?}?"),
                    None if self.listing.is_named => "list the file's arrays to see theirs".into(),
                    None => "the file holds a list, so give positions".into(),
                };
                error!(Value, "no array has the name {name:?}; {hint}")
            }),
        };
        let found = keys.iter().map(find).collect::<Result<_>>();
        found.map_err(|error| locate(error, &self.label))
    }

    /// Reads the array at a position.
    pub fn read(&mut self, index: usize) -> Result<Array> {
        let outcome = self.view(index).and_then(|array| match array {
            array if self.places[index].is_column_major => array.copy(),
            array => Ok(array),
        });
        outcome.map_err(|error| locate_damage(error, &self.label))
    }

    /// Reads the arrays at some positions.
    pub fn load(&mut self, indices: &[usize]) -> Result<Saved> {
        self.check_readable(indices)?;
        // In the file's order, which a remote store serves best.
        let mut order: Vec<_> = indices.iter().copied().zip(0..).collect();
        order.sort_by_key(|&(index, _)| (self.places[index].member, self.places[index].offset));
        let mut arrays = vec![Array::none(); indices.len()];
        for (index, slot) in order {
            arrays[slot] = self.read(index)?;
        }
        let names = indices.iter().map(|&at| self.entries()[at].name.clone());
        Ok(match self.listing.is_named {
            true => Saved::Named(names.flatten().zip(arrays).collect()),
            false => Saved::List(arrays),
        })
    }

    /// Writes the arrays at some positions as another file, passing their values on in pieces.
    /// `progress` is told the size of each.
    pub fn convert(
        &mut self,
        indices: &[usize],
        to: &mut dyn Write,
        format: Format,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        self.check_readable(indices)?;
        let listing = Listing {
            entries: indices
                .iter()
                .map(|&at| self.entries()[at].clone())
                .collect(),
            metadata: self.listing.metadata.clone(),
            ..self.listing
        };
        let mut scratch = Vec::new();
        let outcome = format.write(to, &listing, &mut |slot, to| {
            self.copy_values(indices[slot], to, &mut scratch, progress)
        });
        outcome.map_err(|error| locate_damage(error, &self.label))
    }

    fn check_readable(&self, indices: &[usize]) -> Result<()> {
        let check = |&index: &usize| self.entries()[index].readable(index).map(drop);
        let outcome = indices.iter().try_for_each(check);
        outcome.map_err(|error| locate_damage(error, &self.label))
    }

    /// An array as it lies in the file, which may be column-major.
    fn view(&mut self, index: usize) -> Result<Array> {
        let (entry, place) = (&self.listing.entries[index], self.places[index]);
        if entry.readable(index)?.is_none() {
            return Ok(Array::none());
        }
        let read = |fill: Fill| values::read(entry, index, place, fill);
        self.body.with_values(entry, place, read)
    }

    fn copy_values(
        &mut self,
        index: usize,
        to: &mut dyn Write,
        scratch: &mut Vec<u8>,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let (entry, place) = (&self.listing.entries[index], self.places[index]);
        let (Some(dtype), Some(mut left)) = (entry.dtype(), entry.nbytes()) else {
            return Ok(());
        };
        if place.is_column_major {
            values::write(&self.view(index)?, to, scratch)?;
            progress(left);
            return Ok(());
        }
        self.body.with_values(entry, place, |fill| {
            while left > 0 {
                let count = left.min(self.piece as u64) as usize;
                scratch.resize(scratch.len().max(count), 0);
                let bytes = &mut scratch[..count];
                fill(bytes)?;
                if place.is_big_endian {
                    values::swap_bytes(bytes, dtype);
                }
                to.write_all(bytes)?;
                left -= count as u64;
                progress(count as u64);
                runtime::check_interrupt()?;
            }
            Ok(())
        })
    }
}

impl Body {
    fn with_values<R>(
        &mut self,
        entry: &Entry,
        place: Placement,
        consume: impl FnOnce(Fill) -> Result<R>,
    ) -> Result<R> {
        let reader = match self {
            Self::Zipped(npz) => return npz.with_values(entry, place, consume),
            Self::Flat(reader) => reader,
            Self::Sharded(shards) => {
                // Hundreds of shards would otherwise each keep what they last read ahead.
                let others = shards
                    .iter_mut()
                    .enumerate()
                    .filter(|(at, _)| *at != place.member);
                others.for_each(|(_, shard)| shard.free_buffer());
                &mut shards[place.member]
            }
        };
        reader.set_position(place.offset);
        consume(&mut |bytes| reader.fill(bytes))
    }
}
