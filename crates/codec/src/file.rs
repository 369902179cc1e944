//! What an image file is, and what it says of its image.

use ndweave_layout::Result;

use crate::{check_size, libraries};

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
        let header = libraries::header(self, bytes)?;
        check_size(header.size)?;
        Ok(header)
    }
}

/// What a file says of its image.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// The file's format.
    pub format: Format,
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
        libraries::decode(self, bytes, to)
    }

    /// As [`Header::decode`], for an image that is deep, in its own channels.
    pub fn decode_deep(&self, bytes: &[u8], to: &mut [u16]) -> Result<()> {
        libraries::decode_deep(self, bytes, to)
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
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let code = libraries::orientation(bytes)?.unwrap_or(1);
        Ok(Self {
            transposes: matches!(code, 5..=8),
            flips_rows: matches!(code, 3 | 4 | 7 | 8),
            flips_columns: matches!(code, 2 | 3 | 6 | 7),
        })
    }
}

/// The samples of an image that is to be encoded.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Samples<'a> {
    Bytes(&'a [u8]),
    Deep(&'a [u16]),
}
