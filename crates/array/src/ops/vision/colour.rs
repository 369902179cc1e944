//! Changes to the colours of an image, and the conversion of images into a network's input.

use ndweave_layout::{DType, Result, Tuple, ensure};

use crate::Array;
use crate::image::saturate;
use crate::ops::composite::{check_rank, composite, constants, extents, real_dtype};

/// A change that [`adjust_colour`] makes by some amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColourChange {
    /// Multiplies every value.
    Brightness,
    /// Multiplies the distance from the image's mean grey.
    Contrast,
    /// Multiplies each pixel's distance from its own grey.
    Saturation,
    /// Turns the hue by a share of the full circle.
    Hue,
}

/// Whether the image is grey. Otherwise it is RGB.
fn is_grey(image: &Array) -> Result<bool> {
    let [.., channels] = extents::<3>(image, "image", "(height, width, channels)")?;
    ensure!(
        matches!(channels, 1 | 3),
        Shape,
        "an image has 1 or 3 channels on its last axis, but the shape is {}",
        Tuple(image.shape())
    );
    Ok(channels == 1)
}

/// Changes a grey or RGB image of the shape (height, width, channels), and keeps its dtype.
pub fn adjust_colour(image: &Array, change: ColourChange, amount: f64) -> Result<Array> {
    composite("adjust_colour", &[image], || {
        is_grey(image)?;
        in_floats(image, |image| match change {
            ColourChange::Brightness => image.mul(amount),
            ColourChange::Contrast => contrast(image, amount),
            ColourChange::Saturation => saturation(image, amount),
            ColourChange::Hue => hue(image, amount),
        })
    })
}

/// Runs `change` on the image as floats. An integer result is truncated, and held to its range.
fn in_floats(image: &Array, change: impl FnOnce(&Array) -> Result<Array>) -> Result<Array> {
    let dtype = image.dtype();
    let is_narrow = dtype == DType::F32 || dtype.size() <= 2;
    let working = if is_narrow { DType::F32 } else { DType::F64 };
    let changed = change(&image.in_dtype(working)?)?;
    match dtype.is_float() {
        true => changed.into_dtype(dtype),
        false => saturate(&changed, dtype),
    }
}

/// Red, green and blue, each with one channel, unless the image is grey.
fn primaries(image: &Array) -> Result<Option<[Array; 3]>> {
    Ok(image.split(image.shape()[2], 2)?.try_into().ok())
}

fn luma(image: &Array) -> Result<Array> {
    match primaries(image)? {
        Some([red, green, blue]) => (red * 0.299 + green * 0.587).add(blue * 0.114),
        None => Ok(image.clone()),
    }
}

fn contrast(image: &Array, factor: f64) -> Result<Array> {
    (image * factor).add(luma(image)?.mean(..)? * (1.0 - factor))
}

fn saturation(image: &Array, factor: f64) -> Result<Array> {
    match image.shape()[2] {
        1 => Ok(image.clone()),
        _ => (image * factor).add(luma(image)? * (1.0 - factor)),
    }
}

/// Turning the hue keeps a pixel's largest and smallest value, and moves the channels between them.
fn hue(image: &Array, turns: f64) -> Result<Array> {
    let Some([red, green, blue]) = primaries(image)? else {
        return Ok(image.clone());
    };
    let high = red.maximum(&green)?.maximum(&blue)?;
    let low = red.minimum(&green)?.minimum(&blue)?;
    let range = high.sub(&low)?;
    let divisor = range.gt(0.0)?.select(&range, 1.0)?;
    let near = |start: f64, next: &Array, last: &Array| ((next - last) / &divisor).add(start);
    let unless_red =
        (high.eq(&green)?).select(near(2.0, &blue, &red)?, near(4.0, &red, &green)?)?;
    let sixths = high
        .eq(&red)?
        .select(near(0.0, &green, &blue)?, unless_red)?;
    let phases = [0.0, 4.0, 2.0].map(|phase| phase + 6.0 * turns.fract());
    let angle = sixths
        .add(constants(&phases, &[3], image.dtype())?)?
        .rem(6.0)?;
    let share = ((angle - 3.0).abs()? - 1.0).clip(0.0, 1.0)?;
    low.add(range * share)
}

/// AlexNet's lighting noise: adds `amounts` of the three principal components of ImageNet's colours
/// to an image whose values run from 0 to 255. A grey image stays as it is.
pub fn adjust_lighting(image: &Array, amounts: [f64; 3]) -> Result<Array> {
    const VALUES: [f64; 3] = [55.46, 4.794, 1.148];
    const VECTORS: [[f64; 3]; 3] = [
        [-0.5675, 0.7192, 0.4009],
        [-0.5808, -0.0045, -0.8140],
        [-0.5836, -0.6948, 0.4203],
    ];
    composite("adjust_lighting", &[image], || {
        if is_grey(image)? {
            return Ok(image.clone());
        }
        let shifts = VECTORS.map(|row| (0..3).map(|at| row[at] * VALUES[at] * amounts[at]).sum());
        in_floats(image, |image| {
            image.add(constants(&shifts, &[3], image.dtype())?)
        })
    })
}

/// From images of (..., height, width, channels) with values up to 255, to `float32` of (..., channels,
/// height, width) with values up to 1.
pub fn to_tensor(images: &Array) -> Result<Array> {
    composite("to_tensor", &[images], || {
        check_rank(images, "images", 3, "(..., height, width, channels)")?;
        images.move_axis(-1, -3)?.astype(DType::F32)?.div(255.0)
    })
}

/// `(images - mean) / deviation` for images of (..., channels, height, width). Each list has one
/// number, or one for each channel.
pub fn normalise_channels(images: &Array, mean: &[f64], deviation: &[f64]) -> Result<Array> {
    composite("normalise_channels", &[images], || {
        check_rank(images, "images", 3, "(..., channels, height, width)")?;
        let (channels, dtype) = (images.shape()[images.ndim() - 3], real_dtype([images]));
        let each = |name: &str, numbers: &[f64]| {
            let count = numbers.len();
            ensure!(
                count == 1 || count == channels,
                Shape,
                "`{name}` must have one number, or one for each of the {channels} channels, not {count}"
            );
            constants(numbers, &[count, 1, 1], dtype)
        };
        images
            .in_dtype(dtype)?
            .sub(each("mean", mean)?)?
            .div(each("deviation", deviation)?)
    })
}
