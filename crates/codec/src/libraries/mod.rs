//! The calls to each format's library. `absent.rs` has the same functions, for a build without them.

mod decode;
mod encode;
mod jpeg_frame;

use std::fmt::Display;
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use encode::{encode_jpeg, encode_png};
use ndweave_layout::{Error, Result, error, panic_message};

use crate::{Format, Header};

pub fn header(format: Format, bytes: &[u8]) -> Result<Header> {
    format.contained(|| match format {
        Format::Jpeg => decode::jpeg_header(bytes),
        Format::Png => decode::png_header(bytes),
        Format::Bmp => decode::bmp_header(bytes),
        Format::WebP => decode::webp_header(bytes),
    })
}

pub fn quick_header(format: Format, bytes: &[u8]) -> Result<Header> {
    let found = (format == Format::Jpeg).then(|| jpeg_frame::ordinary_header(bytes));
    found.flatten().map_or_else(|| header(format, bytes), Ok)
}

pub fn decode(header: &Header, bytes: &[u8], to: &mut [u8]) -> Result<()> {
    header.format.contained(|| match header.format {
        Format::Jpeg => decode::jpeg(header, bytes, to),
        Format::Png => decode::png(header, bytes, to),
        Format::Bmp => decode::bmp(header, bytes, to),
        Format::WebP => decode::webp(header, bytes, to),
    })
}

pub fn decode_deep(header: &Header, bytes: &[u8], to: &mut [u16]) -> Result<()> {
    header
        .format
        .contained(|| decode::deep_png(header, bytes, to))
}

/// EXIF's code, if the file has one that can be read.
pub fn orientation(bytes: &[u8]) -> Result<Option<u32>> {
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
    Ok(read())
}

impl Format {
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

    /// The error for a file that may be sound, but that the decoder cannot read.
    fn unsupported(self, what: impl Display) -> Error {
        let name = self.name();
        error!(
            Format,
            "the {name} image is of a kind that is not supported ({what}); convert it to a \
             baseline JPEG or a PNG"
        )
    }

    /// A decoder that panics has met a damaged file.
    fn contained<R>(self, decode: impl FnOnce() -> Result<R>) -> Result<R> {
        catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
            let (name, reason) = (self.name(), panic_message(&*panic));
            Err(error!(Format, "the {name} image is damaged: {reason}"))
        })
    }
}

impl Header {
    fn pixels(&self) -> usize {
        self.size[0] * self.size[1]
    }
}
