//! Reads and writes `.npz`, a zip archive with one `.npy` member for each array.

use std::cell::Cell;
use std::io::{self, Read, Write};

use ndweave_layout::{Error, ErrorKind, Result, Shape, ensure, error};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy;
use crate::entry::{Contents, Entry, Listing, MAX_NAME, Placement, damaged, unsupported};
use crate::fields::{Fields, read_error, read_up_to};
use crate::store::Reader;
use crate::values::{Fill, Values};

/// Deflate cannot expand its input by more, so a larger claim is false.
const MAX_EXPANSION: u64 = 1032;
/// The archive's comment, if its arrays were a list.
const LIST_MARK: &str = "ndweave: list";

pub(crate) struct Npz(ZipArchive<Reader>);

/// A file in the archive.
struct Member {
    number: usize,
    name: String,
    /// Its encryption or compression, if that is one that ndweave cannot read.
    packing: Option<String>,
}

fn unsupported_packing(method: CompressionMethod, is_encrypted: bool) -> Option<String> {
    let name = match method {
        _ if is_encrypted => return Some("encrypted".into()),
        CompressionMethod::Stored | CompressionMethod::Deflated => return None,
        CompressionMethod::BZIP2 => "bzip2",
        CompressionMethod::DEFLATE64 => "Deflate64",
        CompressionMethod::LZMA => "LZMA",
        CompressionMethod::XZ => "xz",
        CompressionMethod::ZSTD => "Zstandard",
        _ => "a rare method",
    };
    Some(format!("compressed with {name}"))
}

/// Gives nothing for a sound member that is no array, such as the `._a.npy` that macOS adds.
fn read_header_if_array(contents: &mut dyn Read, size: u64) -> Result<Option<(Entry, Placement)>> {
    let mut magic = [0; npy::MAGIC.len()];
    let count = read_up_to(contents, &mut magic).map_err(|error| read_error(error, 0))?;
    if npy::MAGIC.starts_with(&magic[..count]) {
        return npy::read_header(&mut magic[..count].chain(contents), size).map(Some);
    }
    // Reading to the end checks the checksum, so an array whose start is damaged is not passed
    // over.
    let outcome = io::copy(&mut contents.take(size.saturating_add(1)), &mut io::sink());
    outcome.map(|_| None).map_err(|error| read_error(error, 0))
}

impl Npz {
    pub fn open(reader: Reader) -> Result<(Self, Listing, Vec<Placement>)> {
        let size = reader.size();
        let zip = ZipArchive::new(reader).map_err(|error| {
            let is_unsupported = matches!(error, ZipError::UnsupportedArchive(_));
            match zip_error(error, size) {
                error if is_unsupported || error.kind() != ErrorKind::Format => error,
                _ => error!(
                    Format,
                    "the file is cut short or damaged: it starts as a zip archive, but ends at \
                     byte {size} without a sound directory"
                ),
            }
        })?;
        let (mut npz, mut places) = (Self(zip), Vec::new());
        let mut listing = Listing {
            is_named: true,
            ..Listing::default()
        };
        let members = npz.checked_members(size)?;
        for Member {
            number,
            name,
            packing,
        } in &members
        {
            let Some(name) = name.strip_suffix(".npy") else {
                continue;
            };
            let found = match packing {
                Some(how) => Some((
                    Entry::new(Shape::new(), Contents::Packed(how.clone())),
                    Placement::default(),
                )),
                None => npz.in_member(*number, read_header_if_array)?,
            };
            if let Some((mut entry, place)) = found {
                entry.name = Some(name.to_owned());
                listing.entries.push(entry);
                places.push(Placement {
                    member: *number,
                    ..place
                });
            }
        }
        ensure!(
            members.is_empty() || !places.is_empty(),
            Format,
            "this is {}, with no .npy member",
            match members
                .iter()
                .any(|member| member.name.ends_with("data.pkl"))
            {
                true => "a PyTorch checkpoint: a zip archive of pickles",
                false => "a zip archive",
            }
        );
        if npz.0.comment() == LIST_MARK.as_bytes() {
            listing.restore_list();
        }
        Ok((npz, listing, places))
    }

    /// The members that are files, once the directory has been found to keep to the limits.
    fn checked_members(&self, size: u64) -> Result<Vec<Member>> {
        let (mut members, mut packed) = (Vec::new(), 0u64);
        for member in 0..self.0.len() {
            let data = self.0.by_index_data(member);
            let data = data.map_err(|error| zip_error(error, size))?;
            let at = data.central_header_start();
            let name = data.name().map_err(|error| zip_error(error, at))?;
            packed = packed.saturating_add(data.compressed_size());
            let packing = unsupported_packing(data.compression(), data.encrypted());
            if name.len() > MAX_NAME + ".npy".len() {
                let what = format_args!("a name is longer than the limit of {MAX_NAME} bytes");
                return Err(unsupported(at, what));
            } else if packed > size {
                return Err(damaged(at, "the members overlap, or run past the end"));
            } else if packing.is_none()
                && data.size() > data.compressed_size().saturating_mul(MAX_EXPANSION)
            {
                let (from, to) = (data.compressed_size(), data.size());
                let what = format_args!(
                    "{name:?} claims to expand from {from} to {to} bytes, and the limit is \
                     {MAX_EXPANSION} times"
                );
                return Err(damaged(at, what));
            } else if !data.is_dir() {
                members.push(Member {
                    number: member,
                    name: name.into_owned(),
                    packing,
                });
            }
        }
        Ok(members)
    }

    /// Calls `read` with a member's contents and their size.
    fn in_member<R>(
        &mut self,
        member: usize,
        read: impl FnOnce(&mut dyn Read, u64) -> Result<R>,
    ) -> Result<R> {
        let data = self.0.by_index_data(member);
        let data = data.map_err(|error| zip_error(error, 0))?;
        let (at, size) = (data.header_start(), data.size());
        let name = String::from_utf8_lossy(data.name_raw()).into_owned();
        let contents = self.0.by_index(member).map_err(|error| zip_error(error, 0));
        let outcome = contents.and_then(|mut contents| read(&mut contents, size));
        outcome.map_err(|error| match error.kind() {
            ErrorKind::Format => error!(Format, "in the member {name:?} at byte {at}, {error}"),
            _ => error,
        })
    }

    /// Lets `consume` read an array's values, and then checks the member's checksum.
    pub fn with_values<R>(
        &mut self,
        entry: &Entry,
        place: Placement,
        consume: impl FnOnce(Fill) -> Result<R>,
    ) -> Result<R> {
        self.in_member(place.member, |contents, size| {
            let mut fields = Fields::new(contents, Some(size));
            fields.vec(place.offset as usize, "the header")?;
            let result = consume(&mut |bytes| fields.fill(bytes, &|| entry.summary()))?;
            let (at, left) = (fields.position(), size - fields.position());
            match io::copy(&mut fields.input.take(left + 1), &mut io::sink()) {
                Ok(count) if count == left => Ok(result),
                Ok(_) => Err(damaged(at, "its size is not what the directory says")),
                Err(error) => Err(read_error(error, at)),
            }
        })
    }
}

fn zip_error(error: ZipError, at: u64) -> Error {
    match error {
        ZipError::Io(error) => read_error(error, at),
        ZipError::InvalidArchive(what) => damaged(at, what),
        other => unsupported(at, other),
    }
}

/// Discards all writes after a failure. A zip writer finishes its archive when it is dropped, which
/// would otherwise make a partial file look whole.
struct StopAfterError<'a> {
    to: &'a mut dyn Write,
    has_failed: &'a Cell<bool>,
}

impl Write for StopAfterError<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.has_failed.get() {
            let outcome = self.to.write_all(bytes);
            outcome.inspect_err(|_| self.has_failed.set(true))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn write(to: &mut dyn Write, listing: &Listing, values: Values) -> Result<()> {
    let mut members = Vec::new();
    for (index, (key, entry)) in listing.keys()?.iter().zip(&listing.entries).enumerate() {
        ensure!(
            !key.contains('\0'),
            Value,
            "NumPy would cut the name {key:?} short; rename the array, or use another format"
        );
        let header = npy::header(entry, index)?;
        let size = header.len() as u64 + entry.nbytes().unwrap_or(0);
        members.push((format!("{key}.npy"), header, size));
    }
    let failed = |error: ZipError| match error {
        ZipError::Io(error) => Error::from(error),
        other => error!(Value, "the archive cannot be written: {other}"),
    };
    let has_failed = &Cell::new(false);
    let mut zip = ZipWriter::new_stream(StopAfterError { to, has_failed });
    let mut write_members = || {
        if !listing.is_named {
            zip.set_comment(LIST_MARK).map_err(failed)?;
        }
        for (index, (name, header, size)) in members.iter().enumerate() {
            let options = SimpleFileOptions::default()
                .compression_method(CompressionMethod::Stored)
                .large_file(*size >= u32::MAX.into());
            zip.start_file(name, options).map_err(failed)?;
            zip.write_all(header)?;
            values(index, &mut zip)?;
        }
        Ok::<_, Error>(())
    };
    write_members().inspect_err(|_| has_failed.set(true))?;
    zip.finish().map(drop).map_err(failed)
}
