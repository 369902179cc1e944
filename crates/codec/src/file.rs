//! The plain data types that describe an image file: its format, its header and its orientation.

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

/// The samples of an image that is to be encoded.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Samples<'a> {
    Bytes(&'a [u8]),
    Deep(&'a [u16]),
}
