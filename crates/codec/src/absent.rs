//! Stands in for `libraries` when the feature `images` is off. Each function returns an error that
//! names the feature.

use ndweave_layout::{Result, error};

use crate::{Format, Header, Samples};

fn absent<T>() -> Result<T> {
    Err(error!(
        Value,
        "image files are not available: ndweave was built without its `images` feature"
    ))
}

pub fn header(_: Format, _: &[u8]) -> Result<Header> {
    absent()
}

pub use header as quick_header;

pub fn decode<T>(_: &Header, _: &[u8], _: &mut [T]) -> Result<()> {
    absent()
}

pub use decode as decode_deep;

pub fn orientation(_: &[u8]) -> Result<Option<u32>> {
    absent()
}

/// An error, in this build.
pub fn encode_jpeg(_: &[u8], _: [usize; 3], _: u8) -> Result<Vec<u8>> {
    absent()
}

/// An error, in this build.
pub fn encode_png(_: Samples<'_>, _: [usize; 3], _: u8) -> Result<Vec<u8>> {
    absent()
}
