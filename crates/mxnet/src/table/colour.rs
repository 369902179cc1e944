//! `nd.image`: changes to the colours of one grey or RGB image, whose values run from 0 to 255.

use ndweave_array::vision::ColourChange::{self, Brightness, Contrast, Hue, Saturation};
use ndweave_array::vision::{adjust_colour, adjust_lighting};
use ndweave_array::{Array, random};
use ndweave_layout::{Result, ensure};

use super::DATA;
use super::image::draw;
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
    change: ColourChange,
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
            adjust_colour(
                x[0],
                change,
                a.min_factor + share * (a.max_factor - a.min_factor),
            )
        })
}

impl Jitter {
    /// Each change with its name, the amount that does nothing, and how far from that it may be.
    fn changes(&self) -> [(&'static str, ColourChange, f64, f64); 4] {
        [
            ("brightness", Brightness, 1.0, self.brightness),
            ("contrast", Contrast, 1.0, self.contrast),
            ("saturation", Saturation, 1.0, self.saturation),
            ("hue", Hue, 0.0, self.hue),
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
                (_, change, neutral, reach) => {
                    adjust_colour(&image, change, neutral + reach * (2.0 * shares[at] - 1.0))
                }
            })
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        at_random(&["_image_random_brightness"], "An image times a random factor.", "[[[2.0], [4.0]]]", Brightness),
        at_random(&["_image_random_contrast"], "An image whose distance from its mean grey is scaled by a random factor.", "[[[0.5], [2.5]]]", Contrast),
        at_random(&["_image_random_saturation"], "An image in which each pixel's distance from its own grey is scaled by a random factor.", "[[[1.0], [2.0]]]", Saturation),
        at_random(&["_image_random_hue"], "An image whose hue is turned by a random share of the full circle.", "[[[1.0], [2.0]]]", Hue),
        define(&["_image_random_color_jitter"], DATA, "An image whose brightness, contrast, saturation and hue each change by at most that much, in a random order.")
            .example("nd.ones((1, 1, 1)), 0, 0, 0.4, 0.1", "[[[1.0]]]").random().one(Jitter::rule, Jitter::run),
        define(&["_image_adjust_lighting"], DATA, "An image plus `alpha` times the three principal components of ImageNet's colours, as for AlexNet.")
            .example("nd.full((1, 1, 3), 100, dtype='uint8'), (1, 0, 0)", "[[[68, 67, 67]]]")
            .one(
                |a: &Lighting, x| {
                    ensure!(a.alpha.len() == 3, Value, "`alpha` must have 3 numbers, not {}", a.alpha.len());
                    rule(x)
                },
                |a, x, _| adjust_lighting(x[0], [a.alpha[0], a.alpha[1], a.alpha[2]]),
            ),
        define(&["_image_random_lighting"], DATA, "`adjust_lighting` by normal draws whose standard deviation is `alpha_std`.")
            .example("nd.ones((1, 1, 3)), 0", "[[[1.0, 1.0, 1.0]]]")
            .random()
            .one(
                |a: &RandomLighting, x| check_amount("alpha_std", a.alpha_std).and_then(|()| rule(x)),
                |a, x, _| adjust_lighting(x[0], draw::<3>(|shape, dtype| random::normal(0, a.alpha_std, shape, dtype))?),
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
