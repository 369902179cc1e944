//! Reads a JPEG's frame marker: for its size, and so that an error can tell an unsupported kind of
//! JPEG from a damaged file.

use crate::{Format, Header};

/// The marker of the frame header, which names the coding process, and that header's fields.
fn frame_header(bytes: &[u8]) -> Option<(u8, &[u8])> {
    let mut rest = bytes.get(2..)?;
    loop {
        rest = match *rest {
            // Padding may come before a marker.
            [0xff, 0xff, ..] => &rest[1..],
            // Three markers in this range are for tables, or reserved.
            [0xff, marker @ 0xc0..=0xcf, _, _, ..] if !matches!(marker, 0xc4 | 0xc8 | 0xcc) => {
                return Some((marker, &rest[4..]));
            }
            // These start a hierarchical image and JPEG-LS, and have the same fields.
            [0xff, marker @ (0xde | 0xf7), _, _, ..] => return Some((marker, &rest[4..])),
            [0xff, _, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?
            }
            _ => return None,
        };
    }
}

/// The header of an ordinary JPEG, without the tables that a decoder would build on the way to it.
pub fn ordinary_header(bytes: &[u8]) -> Option<Header> {
    let (0xc0..=0xc2, &[8, a, b, c, d, channels @ (1 | 3), ..]) = frame_header(bytes)? else {
        return None;
    };
    let size = [[a, b], [c, d]].map(|side| u16::from_be_bytes(side).into());
    (size[0] > 0).then_some(Header {
        format: Format::Jpeg,
        size,
        channels: channels.into(),
        is_deep: false,
    })
}

/// What the image uses that may be beyond the decoder, if it uses anything of the kind.
pub fn rare_feature(bytes: &[u8]) -> Option<&'static str> {
    let (marker, fields) = frame_header(bytes)?;
    match (marker, fields) {
        (0xc5..=0xc7 | 0xcd..=0xcf | 0xde, _) => Some("hierarchical coding"),
        (0xc9..=0xcb, _) => Some("arithmetic coding"),
        (0xc3 | 0xf7, _) => Some("this kind of lossless coding"),
        (0xc1 | 0xc2, [12, ..]) => Some("12 bits a sample"),
        (_, [_, 0, 0, ..]) => Some("a height that is given only after the pixels"),
        (_, [_, _, _, _, _, 2 | 5.., ..]) => Some("a number of channels other than 1, 3 or 4"),
        _ => None,
    }
}
