//! Reading an image file: its header, its pixels and its EXIF orientation.

use ndweave_layout::Result;

use crate::{Format, Header, Orientation, check_size, libraries};

impl Format {
    /// Reads the header, and checks the size that it states against the limits.
    pub fn header(self, bytes: &[u8]) -> Result<Header> {
        let header = libraries::header(self, bytes)?;
        check_size(header.size)?;
        Ok(header)
    }

    /// As [`Format::header`], but it may leave damage in the header for decoding to find. Checking a
    /// small JPEG's header takes a third as long as decoding it.
    pub fn quick_header(self, bytes: &[u8]) -> Result<Header> {
        let header = libraries::quick_header(self, bytes)?;
        check_size(header.size)?;
        Ok(header)
    }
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
