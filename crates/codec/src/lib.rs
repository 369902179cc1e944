//! Decoding, encoding, resizing and editing images. Pixels lie in slices, as (height, width,
//! channels).
//!
//! This crate is internal to ndweave and may change in any release. Use the `ndweave` crate.

mod edit;
mod file;
#[cfg_attr(not(feature = "images"), path = "absent.rs")]
mod libraries;
mod read;
mod resize;

pub use edit::{Edit, Picture, Towards};
pub use file::{Format, Header, Orientation, Samples};
pub use libraries::{encode_jpeg, encode_png};
use ndweave_layout::{Result, ensure, error};
pub use resize::{Interpolation, Resizer, Sample};

const MAX_PIXELS: usize = 1 << 28;
const MAX_SIDE: usize = 1 << 20;

/// Refuses an image that is empty or beyond the limits.
pub fn check_size([height, width]: [usize; 2]) -> Result<()> {
    ensure!(
        height > 0 && width > 0,
        Value,
        "an image {width} wide and {height} high has no pixels"
    );
    ensure!(
        height.max(width) <= MAX_SIDE && height.saturating_mul(width) <= MAX_PIXELS,
        Value,
        "an image {width} wide and {height} high is too large; \
         the limits are {MAX_PIXELS} pixels, and {MAX_SIDE} a side"
    );
    Ok(())
}

fn zeros<T: Clone + Default>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    let refused = |_| error!(OutOfMemory, "cannot allocate room for {count} samples");
    values.try_reserve_exact(count).map_err(refused)?;
    values.resize(count, T::default());
    Ok(values)
}
