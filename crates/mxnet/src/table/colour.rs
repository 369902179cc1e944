//! `nd.image`: changes to the colours of one grey or RGB image, whose values run from 0 to 255.

use ndweave_array::image::saturate;
use ndweave_array::{Array, random};
use ndweave_layout::{DType, Result, ensure};

use super::DATA;
use super::image::{constants, draw};
use super::sequence::extents;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Meta, Operator};

attributes! {
    Factor { min_factor: f64, max_factor: f64 }
    Jitter { brightness: f64, contrast: f64, saturation: f64, hue: f64 }
    Lighting { alpha: Vec<f64> }
    RandomLighting { alpha_std: f64 = "0.05" }
}

/// A change to an image of floats, by some amount.
type Change = fn(&Array, f64) -> Result<Array>;

fn rule(x: &[Meta]) -> Result<Meta> {
    let [.., channels] = extents::<3>(&x[0], "data", "(height, width, channels)")?;
    ensure!(
        channels.0.is_none_or(|channels| matches!(channels, 1 | 3)),
        Shape,
        "an image has 1 or 3 channels on its last axis, but the shape is {}",
        x[0].shape
    );
    Ok(x[0].clone())
}

/// Computes in floats. Integers are then truncated, and saturate.
fn in_floats(image: &Array, change: impl FnOnce(&Array) -> Result<Array>) -> Result<Array> {
    let dtype = image.dtype();
    let is_narrow = dtype == DType::F32 || dtype.size() <= 2;
    let working = if is_narrow { DType::F32 } else { DType::F64 };
    let changed = change(&image.clone().into_dtype(working)?)?;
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

fn brightness(image: &Array, factor: f64) -> Result<Array> {
    image.mul(factor)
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
    let angle = sixths.add(constants(image, &phases)?)?.rem(6.0)?;
    let share = ((angle - 3.0).abs()? - 1.0).clip(0.0, 1.0)?;
    low.add(range * share)
}

/// Adds multiples of the principal components of ImageNet's colours.
fn lighting(image: &Array, amounts: &[f64]) -> Result<Array> {
    const VALUES: [f64; 3] = [55.46, 4.794, 1.148];
    const VECTORS: [[f64; 3]; 3] = [
        [-0.5675, 0.7192, 0.4009],
        [-0.5808, -0.0045, -0.8140],
        [-0.5836, -0.6948, 0.4203],
    ];
    if image.shape()[2] == 1 {
        return Ok(image.clone());
    }
    let shifts = VECTORS.map(|row| (0..3).map(|at| row[at] * VALUES[at] * amounts[at]).sum());
    in_floats(image, |image| image.add(constants(image, &shifts)?))
}

fn check_amount(name: &str, amount: f64) -> Result<()> {
    ensure!(
        (0.0..f64::INFINITY).contains(&amount),
        Value,
        "`{name}` must be finite and not negative, not {amount}"
    );
    Ok(())
}

fn uniform<const N: usize>() -> Result<[f64; N]> {
    draw(|shape, dtype| random::uniform(0, 1, shape, dtype))
}

fn at_random(
    names: &'static [&'static str],
    summary: &'static str,
    result: &'static str,
    change: Change,
) -> Operator {
    let rule = |&Factor {
                    min_factor,
                    max_factor,
                }: &Factor,
                x: &[Meta]| {
        ensure!(
            min_factor <= max_factor && (max_factor - min_factor).is_finite(),
            Value,
            "the factors must be finite and in order, not {min_factor} and {max_factor}"
        );
        rule(x)
    };
    define(names, DATA, summary)
        .random()
        .example("x.reshape(1, 4, 1)[:, :2], 2, 2", result)
        .one(rule, move |a, x, _| {
            let [share] = uniform()?;
            in_floats(x[0], |image| {
                change(image, a.min_factor + share * (a.max_factor - a.min_factor))
            })
        })
}

impl Jitter {
    /// Each change with its name, the amount that does nothing, and how far from that it may be.
    fn changes(&self) -> [(&'static str, Change, f64, f64); 4] {
        [
            ("brightness", brightness, 1.0, self.brightness),
            ("contrast", contrast, 1.0, self.contrast),
            ("saturation", saturation, 1.0, self.saturation),
            ("hue", hue, 0.0, self.hue),
        ]
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        (self.changes().iter()).try_for_each(|&(name, .., reach)| check_amount(name, reach))?;
        rule(x)
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let (ranks, shares) = (uniform::<4>()?, uniform::<4>()?);
        let mut order = [0, 1, 2, 3];
        order.sort_by(|&a, &b| ranks[a].total_cmp(&ranks[b]));
        order
            .iter()
            .try_fold(x[0].clone(), |image, &at| match self.changes()[at] {
                (.., 0.0) => Ok(image),
                (_, change, neutral, reach) => in_floats(&image, |image| {
                    change(image, neutral + reach * (2.0 * shares[at] - 1.0))
                }),
            })
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        at_random(&["_image_random_brightness"], "An image times a random factor.", "[[[2.0], [4.0]]]", brightness),
        at_random(&["_image_random_contrast"], "An image whose distance from its mean grey is scaled by a random factor.", "[[[0.5], [2.5]]]", contrast),
        at_random(&["_image_random_saturation"], "An image in which each pixel's distance from its own grey is scaled by a random factor.", "[[[1.0], [2.0]]]", saturation),
        at_random(&["_image_random_hue"], "An image whose hue is turned by a random share of the full circle.", "[[[1.0], [2.0]]]", hue),
        define(&["_image_random_color_jitter"], DATA, "An image whose brightness, contrast, saturation and hue each change by at most that much, in a random order.")
            .example("nd.ones((1, 1, 1)), 0, 0, 0.4, 0.1", "[[[1.0]]]").random().one(Jitter::rule, Jitter::run),
        define(&["_image_adjust_lighting"], DATA, "An image plus `alpha` times the three principal components of ImageNet's colours, as for AlexNet.")
            .example("nd.full((1, 1, 3), 100, dtype='uint8'), (1, 0, 0)", "[[[68, 67, 67]]]")
            .one(
                |a: &Lighting, x| {
                    ensure!(a.alpha.len() == 3, Value, "`alpha` must have 3 numbers, not {}", a.alpha.len());
                    rule(x)
                },
                |a, x, _| lighting(x[0], &a.alpha),
            ),
        define(&["_image_random_lighting"], DATA, "`adjust_lighting` by normal draws whose standard deviation is `alpha_std`.")
            .example("nd.ones((1, 1, 3)), 0", "[[[1.0, 1.0, 1.0]]]")
            .random()
            .one(
                |a: &RandomLighting, x| check_amount("alpha_std", a.alpha_std).and_then(|()| rule(x)),
                |a, x, _| lighting(x[0], &draw::<3>(|shape, dtype| random::normal(0, a.alpha_std, shape, dtype))?),
            ),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    (
        "_image_random_contrast",
        &[&[4, 5, 3]],
        "min_factor=0.5 max_factor=2",
    ),
    (
        "_image_random_saturation",
        &[&[4, 5, 3]],
        "min_factor=0.5 max_factor=2",
    ),
    (
        "_image_random_hue",
        &[&[4, 5, 3]],
        "min_factor=-0.1 max_factor=0.1",
    ),
    (
        "_image_random_color_jitter",
        &[&[4, 5, 3]],
        "brightness=0.1 contrast=0.2 saturation=0.3 hue=0.4",
    ),
    ("_image_adjust_lighting", &[&[4, 5, 3]], "alpha=(1,2,3)"),
    ("_image_random_lighting", &[&[4, 5, 3]], ""),
];
