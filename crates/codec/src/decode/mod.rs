//! From a file's bytes to its size, and to its pixels in the channels that the caller wants.

mod formats;

use std::fmt::Display;
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ndweave_layout::{Error, Result, error, panic_message};

use crate::check_size;

/// A format that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Format {
    Jpeg,
    Png,
    Bmp,
    WebP,
}

impl Format {
    /// The format whose signature the bytes start with.
    pub fn detect(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xff, 0xd8, ..] => Some(Self::Jpeg),
            [0x89, b'P', b'N', b'G', ..] => Some(Self::Png),
            [b'B', b'M', ..] => Some(Self::Bmp),
            [b'R', b'I', b'F', b'F', _, _, _, _, rest @ ..] if rest.starts_with(b"WEBP") => {
                Some(Self::WebP)
            }
            _ => None,
        }
    }

    /// Reads the header, and checks the size that it states against the limits.
    pub fn header(self, bytes: &[u8]) -> Result<Header> {
        let header = self.contained(|| match self {
            Self::Jpeg => formats::jpeg_header(bytes),
            Self::Png => formats::png_header(bytes),
            Self::Bmp => formats::bmp_header(bytes),
            Self::WebP => formats::webp_header(bytes),
        })?;
        check_size(header.size)?;
        Ok(header)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::Bmp => "BMP",
            Self::WebP => "WebP",
        }
    }

    /// The error for a decoder that gave up at byte `at`.
    fn damaged(self, bytes: &[u8], at: u64, reason: impl Display) -> Error {
        let (name, size, reason) = (self.name(), bytes.len(), reason.to_string());
        let reason = reason.trim().trim_matches('"');
        match at < size as u64 {
            true => error!(
                Format,
                "the {name} image is damaged near byte {at}: {reason}"
            ),
            false => error!(
                Format,
                "the {name} image is cut short or damaged: it ends at byte {size} ({reason})"
            ),
        }
    }

    /// A decoder that panics has met a damaged file.
    fn contained<R>(self, decode: impl FnOnce() -> Result<R>) -> Result<R> {
        catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
            let (name, reason) = (self.name(), panic_message(&*panic));
            Err(error!(Format, "the {name} image is damaged: {reason}"))
        })
    }
}

/// What a file says of its image.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    format: Format,
    /// The height and the width.
    pub size: [usize; 2],
    /// 1 for grey, 3 for colour, and 4 for either with alpha.
    pub channels: usize,
    /// Whether a sample has 16 bits.
    pub is_deep: bool,
}

impl Header {
    /// Decodes the file that this header came from, to grey, RGB or RGBA as the length of `to`
    /// says. Of 16 bits, the upper 8 are kept.
    pub fn decode(&self, bytes: &[u8], to: &mut [u8]) -> Result<()> {
        self.format.contained(|| match self.format {
            Format::Jpeg => formats::jpeg(self, bytes, to),
            Format::Png => formats::png(self, bytes, to),
            Format::Bmp => formats::bmp(self, bytes, to),
            Format::WebP => formats::webp(self, bytes, to),
        })
    }

    /// As [`Header::decode`], for an image that is deep, in its own channels.
    pub fn decode_deep(&self, bytes: &[u8], to: &mut [u16]) -> Result<()> {
        self.format.contained(|| formats::deep_png(self, bytes, to))
    }

    fn pixels(&self) -> usize {
        self.size[0] * self.size[1]
    }
}

/// What sets an image upright, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orientation {
    /// Rows become columns.
    pub transposes: bool,
    /// The top becomes the bottom.
    pub flips_rows: bool,
    /// The left becomes the right.
    pub flips_columns: bool,
}

impl Orientation {
    /// What the file's EXIF data asks for. Data that is absent or damaged asks for nothing.
    pub fn of(bytes: &[u8]) -> Self {
        let read = || {
            let mut reader = exif::Reader::new();
            let data = reader
                .continue_on_error(true)
                .read_from_container(&mut Cursor::new(bytes))
                .or_else(|error| error.distill_partial_result(drop))
                .ok()?;
            let field = data.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?;
            field.value.get_uint(0)
        };
        let code = read().unwrap_or(1);
        Self {
            transposes: matches!(code, 5..=8),
            flips_rows: matches!(code, 3 | 4 | 7 | 8),
            flips_columns: matches!(code, 2 | 3 | 6 | 7),
        }
    }
}
