//! Image files, behind `ndweave.image` and `ndweave.recordio`.

use std::path::PathBuf;

use ndweave_array::image::{self, Colour};
use ndweave_io::image::PlaneOptions;
use pyo3::prelude::*;

use crate::array::{Given, NDArray};
use crate::error::guard;

/// Without a count, the channels are those in the file.
fn colour(channels: Option<usize>, is_rgb: bool) -> Colour {
    match channels {
        None => Colour::Stored,
        Some(1) => Colour::Grey,
        Some(_) if is_rgb => Colour::Rgb,
        Some(_) => Colour::Bgr,
    }
}

#[pyfunction]
pub fn decode_image(
    file: &[u8],
    channels: Option<usize>,
    is_rgb: bool,
    upright: bool,
) -> PyResult<NDArray> {
    let decode = || match ndweave_io::image::decode(file, colour(channels, is_rgb))? {
        decoded if upright => image::upright(&decoded, file),
        decoded => Ok(decoded),
    };
    guard(decode).map(NDArray::from)
}

#[pyfunction]
pub fn decode_planes(
    file: &[u8],
    channels: usize,
    clip: [i64; 4],
    mean: Option<Given<'_>>,
    out: Option<Given<'_>>,
    index: i64,
) -> PyResult<Option<NDArray>> {
    let options = PlaneOptions {
        clip,
        mean: mean.as_ref().map(|it| it.get().array()),
        out: out.as_ref().map(|it| it.get().array()),
        index,
    };
    let decode = || ndweave_io::image::decode_planes(file, colour(Some(channels), true), &options);
    Ok(guard(decode)?.map(NDArray::from))
}

#[pyfunction]
pub fn read_image(
    py: Python<'_>,
    path: PathBuf,
    channels: usize,
    is_rgb: bool,
    upright: bool,
) -> PyResult<NDArray> {
    let read = || ndweave_io::image::read_oriented(&path, colour(Some(channels), is_rgb), upright);
    guard(|| py.detach(read)).map(NDArray::from)
}

#[pyfunction]
pub fn encode_image(pixels: &Bound<'_, NDArray>, is_png: bool, quality: u8) -> PyResult<Vec<u8>> {
    let encode = if is_png {
        image::encode_png
    } else {
        image::encode_jpeg
    };
    let array = pixels.get().array().clone();
    let outcome = || pixels.py().detach(|| encode(&array, quality));
    guard(|| outcome().map_err(|error| error.named("pack_img")))
}
