//! `nd.image`: the geometry and the scale of images, whose channels are on the last axis.

use ndweave_array::image::{Interpolation, check_size, resize};
use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::vision::{normalise_channels, to_tensor};
use ndweave_array::{Array, random, with_device};
use ndweave_layout::{DType, Device, Dim, Dims, Extent, Result, Shape, Tuple, ensure, error};

use super::DATA;
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Meta, Operator};

attributes! {
    Normalize { mean: Vec<f64> = "0", std: Vec<f64> = "1" }
    Resize { size: Shape, keep_ratio: bool = "False", interp: i64 = "1" }
    ResizeTo { w: usize, h: usize, interp: i64 = "1" }
    Crop { x: usize, y: usize, width: usize, height: usize }
}

const CHANNELS_LAST: &str = "(height, width, channels)";

/// The rule for an image, or a batch of them, whose last three extents `change` gives.
fn each_image(
    data: &Meta,
    axes: &str,
    change: impl FnOnce([Dim; 3]) -> Result<[Dim; 3]>,
) -> Result<Meta> {
    data.reshaped(|dims| match dims.split_last_chunk() {
        Some((batch @ ([] | [_]), &image)) => {
            Ok(Dims::from_slice(&[batch, &change(image)?].concat()))
        }
        _ => Err(error!(
            Shape,
            "expected an image of the shape {axes} or a batch of them, not {}",
            Tuple(dims)
        )),
    })
}

/// `N` draws, as numbers: they choose what is computed.
pub(super) fn draw<const N: usize>(
    distribution: impl FnOnce(&[usize], DType) -> Result<Array>,
) -> Result<[f64; N]> {
    let mut numbers = [0.0; N];
    with_device(Device::default(), || distribution(&[N], DType::F64))?
        .copy_to_slice(&mut numbers)?;
    Ok(numbers)
}

impl Normalize {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let result = each_image(&x[0], "(channels, height, width)", |image| {
            for (name, count) in [("mean", self.mean.len()), ("std", self.std.len())] {
                ensure!(
                    count == 1 || image[0].unify(count.into()).is_some(),
                    Shape,
                    "`{name}` must have one number, or one for each of the {} channels, not {count}; \
                     the channels come before the height and width, as from `to_tensor`",
                    image[0]
                );
            }
            Ok(image)
        })?;
        Ok(result.retyped(mean_dtype))
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        normalise_channels(x[0], &self.mean, &self.std)
    }
}

fn interpolation(code: i64) -> Result<Interpolation> {
    use Interpolation::*;
    let method = usize::try_from(code)
        .ok()
        .and_then(|at| [Nearest, Bilinear, Bicubic, Area, Lanczos].get(at).copied());
    method.ok_or_else(|| {
        error!(
            Value,
            "`interp` must be 0 (nearest), 1 (bilinear), 2 (bicubic), 3 (area) or 4 (Lanczos), not {code}"
        )
    })
}

/// The rule of resizing, to the height and width that `size` gives for the old ones.
fn resized(
    data: &Meta,
    interp: i64,
    size: impl FnOnce([Dim; 2]) -> Result<[Dim; 2]>,
) -> Result<Meta> {
    let check =
        |[height, width]: [Dim; 2]| check_size([height.0.unwrap_or(1), width.0.unwrap_or(1)]);
    interpolation(interp)?;
    each_image(data, CHANNELS_LAST, |[height, width, channels]| {
        check([height, width])?;
        let [height, width] = size([height, width])?;
        check([height, width])?;
        Ok([height, width, channels])
    })
}

fn resize_to(data: &Array, shape: &[usize], interp: i64) -> Result<Array> {
    let size = &shape[shape.len() - 3..];
    resize(data, size[0], size[1], interpolation(interp)?)
}

impl Resize {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        resized(&x[0], self.interp, |old| {
            match (&self.size[..], old.map(|dim| dim.0)) {
                (&[width, height], _) => Ok([height.into(), width.into()]),
                (&[side], _) if !self.keep_ratio => Ok([side.into(); 2]),
                (&[side], [Some(height), Some(width)]) => Ok([height, width]
                    .map(|old| (old.saturating_mul(side) / height.min(width)).into())),
                (&[_], _) => Ok([Dim::UNKNOWN; 2]),
                (size, _) => Err(error!(
                    Value,
                    "`size` must be one number or (width, height), not {}",
                    Tuple(size)
                )),
            }
        })
    }
}

impl Crop {
    fn rule(&self, data: &[Meta]) -> Result<Meta> {
        let &Self {
            x,
            y,
            width,
            height,
        } = self;
        each_image(&data[0], CHANNELS_LAST, |[rows, columns, channels]| {
            let fits = |start: usize, length: usize, whole: Dim| {
                length > 0
                    && whole
                        .0
                        .is_none_or(|whole| start.saturating_add(length) <= whole)
            };
            ensure!(
                fits(x, width, columns) && fits(y, height, rows),
                Value,
                "a crop {width} wide and {height} high at x={x}, y={y} is empty, or leaves an image \
                 {columns} wide and {rows} high"
            );
            Ok([height.into(), width.into(), channels])
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let range = |start: usize, length: usize| start as i64..(start + length) as i64;
        let rows = x[0].slice_axis(-3, range(self.y, self.height))?;
        rows.slice_axis(-2, range(self.x, self.width))
    }
}

fn flip(
    names: &'static [&'static str],
    summary: &'static str,
    axis: isize,
    at_random: bool,
) -> Operator {
    let builder = define(names, DATA, summary);
    let builder = match (at_random, axis) {
        (true, _) => builder
            .random()
            .example("nd.ones((1, 2, 1))", "[[[1.0], [1.0]]]"),
        (_, -2) => builder.example("x.reshape(2, 2, 1)", "[[[2.0], [1.0]], [[4.0], [3.0]]]"),
        _ => builder.example("x.reshape(2, 2, 1)", "[[[3.0], [4.0]], [[1.0], [2.0]]]"),
    };
    builder.one(
        |_: &(), x| each_image(&x[0], CHANNELS_LAST, Ok),
        move |_, x, _| {
            let stays =
                at_random && draw(|shape, dtype| random::uniform(0, 1, shape, dtype))? < [0.5];
            if stays {
                Ok(x[0].clone())
            } else {
                x[0].flip(&[axis])
            }
        },
    )
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_image_to_tensor"], DATA, "An image of (height, width, channels) from 0 to 255, or a batch, as float32 of (channels, height, width) from 0 to 1.")
            .example("nd.array([[[0, 255]]])", "[[[0.0]], [[1.0]]]")
            .one(
                |_: &(), x| Ok(each_image(&x[0], CHANNELS_LAST, |[h, w, c]| Ok([c, h, w]))?.of(DType::F32)),
                |_, x, _| to_tensor(x[0]),
            ),
        define(&["_image_normalize"], DATA, "`(data - mean) / std` for each channel of (channels, height, width), or of a batch.")
            .example("x.reshape(2, 1, 2), mean=(1, 3), std=2", "[[[0.0, 0.5]], [[0.0, 0.5]]]").one(Normalize::rule, Normalize::run),
        define(&["_image_resize"], DATA,
            "An image or a batch in the `size` (width, height). One number is for both, or with `keep_ratio` for the shorter side. \
             `interp` is 0 (nearest), 1 (bilinear), 2 (bicubic), 3 (area) or 4 (Lanczos), as in OpenCV.")
            .example("x.reshape(2, 2, 1), (4, 1)", "[[[2.0], [2.25], [2.75], [3.0]]]")
            .one(Resize::rule, |a, x, shape| resize_to(x[0], shape, a.interp)),
        define(&["_cvimresize"], &["src"], "An image `w` wide and `h` high. See `nd.image.resize` for `interp`.")
            .example("x.reshape(2, 2, 1), 1, 1", "[[[2.5]]]")
            .one(
                |a: &ResizeTo, x| resized(&x[0], a.interp, |_| Ok([a.h.into(), a.w.into()])),
                |a, x, shape| resize_to(x[0], shape, a.interp),
            ),
        define(&["_image_crop"], DATA, "The rectangle of an image or a batch whose top left corner is at `x` and `y`.")
            .example("x.reshape(2, 2, 1), 1, 0, 1, 2", "[[[2.0]], [[4.0]]]").one(Crop::rule, Crop::run),
        flip(&["_image_flip_left_right"], "An image or a batch with left and right exchanged.", -2, false),
        flip(&["_image_flip_top_bottom"], "An image or a batch with top and bottom exchanged.", -3, false),
        flip(&["_image_random_flip_left_right"], "`flip_left_right`, in one call of two.", -2, true),
        flip(&["_image_random_flip_top_bottom"], "`flip_top_bottom`, in one call of two.", -3, true),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("_image_normalize", &[&[2, 3, 4, 5]], "mean=(1,2,3) std=2"),
    ("_image_resize", &[&[2, 4, 5, 3]], "size=3 keep_ratio=True"),
    ("_cvimresize", &[&[4, 5, 3]], "w=3 h=7 interp=2"),
    ("_image_crop", &[&[4, 5, 3]], "x=1 y=2 width=3 height=1"),
];
