//! Tells formats apart: by content for reading, and by extension for writing. It also names what a
//! file in no supported format seems to be.

use std::io::{Read, Write};
use std::str::FromStr;

use ndweave_layout::{Error, Result, error};

use crate::entry::Listing;
use crate::fields::{read_error, read_up_to};
use crate::numpy::{npy, npz};
use crate::store::Location;
use crate::values::Values;
use crate::{params, safetensors, text};

/// The bytes that tell the formats apart. Every sound file has more.
const SIGNATURE: usize = 9;
/// The bytes from which a foreign file is described.
const SAMPLE: usize = 512;
const ARRAYS: &str = "a file of arrays (.params, .npy, .npz or .safetensors)";
const ZIP_MAGICS: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];

/// A format for files of arrays.
///
/// ```
/// # use ndweave_io::Format;
/// assert_eq!("npz".parse(), Ok(Format::Npz));
/// assert_eq!(Format::Params.name(), "params");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// MXNet's, as in `.params` and `.nd` files.
    Params,
    /// NumPy's, for one array.
    Npy,
    /// NumPy's, for several arrays.
    Npz,
    /// Hugging Face's.
    Safetensors,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Params, Self::Npy, Self::Npz, Self::Safetensors];

    /// The format's name, which is also its extension.
    pub fn name(self) -> &'static str {
        match self {
            Self::Params => "params",
            Self::Npy => "npy",
            Self::Npz => "npz",
            Self::Safetensors => "safetensors",
        }
    }

    /// The format that a file's extension names, or else MXNet's.
    #[doc(hidden)]
    pub fn for_location(location: &Location) -> Self {
        let named = location.extension().and_then(|text| text.parse().ok());
        named.unwrap_or(Self::Params)
    }

    /// Reads the first few bytes, and returns them with the format that they start.
    pub(crate) fn detect(input: &mut dyn Read) -> Result<(Self, Vec<u8>)> {
        let mut read = |count| {
            let mut bytes = vec![0; count];
            let got = read_up_to(input, &mut bytes).map_err(|error| read_error(error, 0))?;
            bytes.truncate(got);
            Ok::<_, Error>(bytes)
        };
        let head = read(SIGNATURE)?;
        let format = match &head[..] {
            // First, since the length of its header can equal another format's magic number.
            [_, _, _, _, 0, 0, 0, 0, b'{'] => Self::Safetensors,
            head if head.starts_with(&params::CONTAINER_MAGIC.to_le_bytes()) => Self::Params,
            head if head.starts_with(npy::MAGIC) => Self::Npy,
            head if ZIP_MAGICS.iter().any(|magic| head.starts_with(magic)) => Self::Npz,
            _ => return Err(foreign_to(ARRAYS, &[head, read(SAMPLE)?].concat())),
        };
        Ok((format, head))
    }

    /// Writes a file, getting each array's values when its turn comes.
    pub(crate) fn write(self, to: &mut dyn Write, listing: &Listing, values: Values) -> Result<()> {
        listing.check_limits()?;
        match self {
            Self::Params => params::write(to, listing, values),
            Self::Npy => npy::write(to, listing, values),
            Self::Npz => npz::write(to, listing, values),
            Self::Safetensors => safetensors::write(to, listing, values),
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_it = |format: &Self| format.name().eq_ignore_ascii_case(name);
        Self::ALL.iter().copied().find(is_it).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|format| format.name()).collect();
            let names = names.join(", ");
            error!(Value, "{name:?} is not a format; use one of {names}")
        })
    }
}

/// The error for a file that starts with `bytes` and is not what was `wanted`.
pub(crate) fn foreign_to(wanted: &str, bytes: &[u8]) -> Error {
    let sample = &bytes[..bytes.len().min(SAMPLE)];
    match sample.len() {
        0 => error!(Format, "the file is empty: it ends at byte 0"),
        size @ ..SIGNATURE => error!(Format, "the file is cut short: it ends at byte {size}"),
        _ => error!(
            Format,
            "this is not {wanted} but {}. At byte 0 it has \"{}\"",
            describe(sample),
            sample[..sample.len().min(24)].escape_ascii()
        ),
    }
}

pub(crate) fn describe(sample: &[u8]) -> &'static str {
    const SIGNATURES: [(&[u8], &str); 13] = [
        (b"\x0a\x23\xd7\xce", "a RecordIO file: use mx.recordio"),
        (b"\x1f\x8b", "gzip data: unpack it first"),
        (b"BZh", "bzip2 data: unpack it first"),
        (b"\xfd7zXZ", "xz data: unpack it first"),
        (b"\x28\xb5\x2f\xfd", "Zstandard data: unpack it first"),
        (b"\x89HDF", "an HDF5 file"),
        (b"GGUF", "a GGUF file"),
        (b"\x89PNG", "a PNG image"),
        (b"\xff\xd8\xff", "a JPEG image"),
        (b"GIF8", "a GIF image"),
        (b"II*\0", "a TIFF image"),
        (b"MM\0*", "a TIFF image"),
        (&[0; SIGNATURE], "zeros, as an unfinished copy leaves"),
    ];
    if let Some((_, what)) = SIGNATURES.iter().find(|(it, _)| sample.starts_with(it)) {
        return what;
    }
    let text = text::decode_lossily(sample).0.to_ascii_lowercase();
    let text = text.trim_start();
    let is_record = |magic: &u32| sample.starts_with(&magic.to_le_bytes());
    if params::RECORD_MAGICS.iter().any(is_record) {
        "one MXNet array with no container, as a pickle holds it"
    } else if let [0x80, 2..=5, ..] = sample {
        "a Python pickle: if you trust it, use pickle.load"
    } else if sample.get(257..262) == Some(b"ustar") {
        "a tar archive: unpack it first"
    } else if text.starts_with("version https://git-lfs") {
        "a Git LFS pointer: run `git lfs pull` to get the file itself"
    } else if text.starts_with('<') && (text.contains("html") || text.contains("<body")) {
        "an HTML page, as a failed download leaves"
    } else if text.starts_with('<') {
        "an XML document, as a failed download leaves"
    } else if text.starts_with('{') && text.contains("\"nodes\"") {
        "a symbol's JSON: the weights are in the .params file beside it"
    } else if text.starts_with('{') && text.contains("\"weight_map\"") {
        "an index of shards, which must be whole, and be given by its path or URL"
    } else if text.starts_with(['{', '[']) {
        "a JSON document"
    } else if !text.contains(|c: char| c.is_control() && !c.is_whitespace()) {
        "text"
    } else {
        "data in an unknown format"
    }
}
