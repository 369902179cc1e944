//! Operators that change the height and width of a batch of images.

use ndweave_array::Array;
use ndweave_array::ops::nn::{ConvOperand, Convolution, WindowParams};
use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::vision::{adaptive_avg_pool2d, resize_bilinear_or_first, upsample_nearest};
use ndweave_layout::{Dim, Dims, Extent, Result, Shape, Tuple, ensure, error};

use super::DATA;
use super::promoted;
use super::sequence::extents;
use crate::attribute::{attributes, choices};
use crate::operator::define;
use crate::{Arity, Meta, Operator};

choices! {
    Sampling { Bilinear = "bilinear", Nearest = "nearest" }
    Joining { Concat = "concat", Sum = "sum" }
    Sizing {
        Like = "like", OddScale = "odd_scale", Size = "size", EvenDown = "to_even_down",
        EvenUp = "to_even_up", OddDown = "to_odd_down", OddUp = "to_odd_up",
    }
}

attributes! {
    UpSampling {
        scale: usize, num_filter: usize = "0", sample_type: Sampling, multi_input_mode: Joining = "concat",
        _workspace as "workspace": usize = "512",
    }
    Resize {
        height: usize = "1", width: usize = "1", scale_height: Option<f64> = "None",
        scale_width: Option<f64> = "None", mode: Sizing = "size", align_corners: bool = "True",
    }
    Adaptive { output_size: Shape = "()" }
}

pub(super) fn image_extents(input: &Meta, name: &str) -> Result<[Dim; 4]> {
    extents(input, name, "(batch, channels, height, width)")
}

/// A height and a width, from one number for both or one for each.
pub(super) fn height_and_width(name: &str, sizes: &[usize]) -> Result<[usize; 2]> {
    match *sizes {
        [both @ 1..=usize::MAX] => Ok([both; 2]),
        [height @ 1..=usize::MAX, width @ 1..=usize::MAX] => Ok([height, width]),
        _ => Err(error!(
            Value,
            "`{name}` must be a height and a width of at least 1, not {}",
            Tuple(sizes)
        )),
    }
}

/// The images of `data` with the height and width that `size` gives for each of those it has.
fn resized(data: &Meta, size: impl Fn(usize, Dim) -> Result<Dim>) -> Result<Meta> {
    let [batch, channels, height, width] = image_extents(data, "data")?;
    ensure!(
        height != 0.into() && width != 0.into(),
        Shape,
        "images of the shape {} have no pixels to resize",
        data.shape
    );
    Ok(Meta {
        shape: Dims::from_slice(&[batch, channels, size(0, height)?, size(1, width)?]).into(),
        dtype: data.dtype.map(mean_dtype),
    })
}

impl UpSampling {
    fn kernel_size(&self) -> usize {
        self.scale.saturating_mul(2) - self.scale % 2
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(self.scale > 0, Value, "`scale` must be at least 1, not 0");
        let mut shape = image_extents(&x[0], "data")?;
        for extent in &mut shape[2..] {
            *extent = extent.times(self.scale.into());
        }
        let mut dtype = promoted(x);
        if self.sample_type == Sampling::Bilinear {
            self.check_weight(x, shape[1])?;
            dtype = dtype.map(mean_dtype);
        } else {
            for input in &x[1..] {
                shape = self.joined(shape, input)?;
            }
        }
        Ok(Meta {
            shape: Dims::from_slice(&shape).into(),
            dtype,
        })
    }

    fn check_weight(&self, x: &[Meta], channels: Dim) -> Result<()> {
        ensure!(
            x.len() == 2,
            Argument,
            "bilinear sampling takes the arrays (data, weight), and was given {}",
            x.len()
        );
        ensure!(
            self.num_filter == 0 || channels.unify(self.num_filter.into()).is_some(),
            Value,
            "`num_filter` must be the number of channels, {channels}, not {}",
            self.num_filter
        );
        let side = self.kernel_size().into();
        x[1].expect(
            "weight",
            &[channels, 1.into(), side, side],
            Some("a filter for each channel"),
        )
    }

    /// The shape of the result so far, with one more input.
    fn joined(&self, result: [Dim; 4], input: &Meta) -> Result<[Dim; 4]> {
        let [batch, channels, height, width] = image_extents(input, "data")?;
        let divides = |part: Dim, whole: Dim| {
            part.0
                .zip(whole.0)
                .is_none_or(|(part, whole)| whole.is_multiple_of(part))
        };
        let channels = match self.multi_input_mode {
            Joining::Concat => Some(result[1].plus(channels)),
            Joining::Sum => result[1].unify(channels),
        };
        match (result[0].unify(batch), channels) {
            (Some(batch), Some(channels))
                if divides(height, result[2]) && divides(width, result[3]) =>
            {
                Ok([batch, channels, result[2], result[3]])
            }
            _ => Err(error!(
                Shape,
                "cannot enlarge {} to join {}: its height and width must divide those, and its batch, \
                 and for a sum its channels, must be the same",
                input.shape,
                Tuple(&result)
            )),
        }
    }

    fn deconvolve(&self, data: &Array, weight: &Array, shape: &[usize]) -> Result<Array> {
        let axis_params = WindowParams {
            kernel_size: self.kernel_size(),
            stride: self.scale,
            dilation: 1,
            padding: self.scale / 2,
        };
        let convolution = Convolution {
            window_params: Dims::from_elem(axis_params, 2),
            groups: shape[1].max(1),
        };
        let weight = weight.reshape(&[
            shape[1],
            shape[1].min(1),
            axis_params.kernel_size,
            axis_params.kernel_size,
        ])?;
        convolution.compute(ConvOperand::Image, shape, [&weight, data], None)
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        if self.sample_type == Sampling::Bilinear {
            return self.deconvolve(x[0], x[1], shape);
        }
        let enlarge = |input: &&Array| {
            upsample_nearest(
                input,
                [2, 3].map(|axis| shape[axis] / input.shape()[axis].max(1)),
            )
        };
        let enlarged = x.iter().map(enlarge).collect::<Result<Vec<_>>>()?;
        if self.multi_input_mode == Joining::Concat && x.len() > 1 {
            return Array::concatenate(&enlarged, 1);
        }
        enlarged[1..]
            .iter()
            .try_fold(enlarged[0].clone(), |sum, next| sum.add(next))
    }
}

impl Resize {
    /// The new length of the height, which is axis 0 here, or of the width.
    fn length(&self, axis: usize, old: Dim) -> Result<Dim> {
        let (name, given, scale) = [
            ("height", self.height, self.scale_height),
            ("width", self.width, self.scale_width),
        ][axis];
        ensure!(
            scale.is_some() || self.mode != Sizing::OddScale,
            Argument,
            "`mode='odd_scale'` needs `scale_{name}`"
        );
        // In single precision, as in MXNet, 10 times 0.7 is 7.
        let scaled = |length: usize, scale: f64| (length as f32 * scale as f32) as usize;
        let new = match (self.mode, scale, old.0) {
            (Sizing::Size, None, _) => given,
            (.., None) => return Ok(Dim::UNKNOWN),
            (Sizing::OddScale, Some(scale), Some(old)) if old % 2 == 1 && scale > 0.0 => {
                scaled(old - 1, scale).saturating_add(1)
            }
            (Sizing::Size | Sizing::OddScale, Some(scale), Some(old)) => scaled(old, scale),
            (Sizing::EvenDown, _, Some(old)) => old - old % 2,
            (Sizing::EvenUp, _, Some(old)) => old + old % 2,
            (Sizing::OddDown, _, Some(old)) => (old - 1) | 1,
            (.., Some(old)) => old | 1,
        };
        ensure!(
            new > 0,
            Value,
            "the {name} of {old} would become 0; it must be at least 1"
        );
        Ok(new.into())
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(
            (x.len() == 2) == (self.mode == Sizing::Like),
            Argument,
            "`like` and `mode='like'` go together; give both or neither"
        );
        let like = x
            .get(1)
            .map(|like| image_extents(like, "like"))
            .transpose()?;
        resized(&x[0], |axis, old| {
            like.map_or_else(|| self.length(axis, old), |like| Ok(like[2 + axis]))
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        resize_bilinear_or_first(x[0], [shape[2], shape[3]], self.align_corners)
    }
}

impl Adaptive {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let size = match self.output_size.is_empty() {
            true => [1, 1],
            false => height_and_width("output_size", &self.output_size)?,
        };
        resized(&x[0], |axis, _| Ok(size[axis].into()))
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        adaptive_avg_pool2d(x[0], [shape[2], shape[3]])
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["UpSampling"], DATA,
            "Images `scale` times as high and as wide. 'nearest' repeats pixels; it brings any further inputs to the size of the first, and joins or adds them. \
             'bilinear' is a `Deconvolution` of each channel by the second input, whose filters have `2 * scale - scale % 2` taps a side.")
            .arity(Arity::Variadic)
            .example("x[0].reshape(1, 1, 1, 2), scale=2, sample_type='nearest'", "[[[[1.0, 1.0, 2.0, 2.0], [1.0, 1.0, 2.0, 2.0]]]]").one(UpSampling::rule, UpSampling::run),
        define(&["_contrib_BilinearResize2D"], &["data", "like"], "Images interpolated to a new height and width, which `mode` takes from the sizes or scales, from `like`, or from the nearest even or odd size.")
            .arity(Arity::Optional(1))
            .example("x.reshape(1, 1, 2, 2), height=2, width=3", "[[[[1.0, 1.5, 2.0], [3.0, 3.5, 4.0]]]]").one(Resize::rule, Resize::run),
        define(&["_contrib_AdaptiveAvgPooling2D"], DATA, "The means of as many windows over each image as `output_size` says, by default one.")
            .example("x.reshape(1, 1, 2, 2), (1, 2)", "[[[[2.0, 3.0]]]]").one(Adaptive::rule, Adaptive::run),
    ]
}

#[cfg(test)]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    (
        "UpSampling",
        &[&[2, 3, 4, 6], &[2, 3, 2, 4]],
        "scale=2 sample_type=nearest",
    ),
    (
        "UpSampling",
        &[&[2, 3, 5, 6], &[3, 1, 4, 4]],
        "scale=2 sample_type=bilinear",
    ),
    (
        "_contrib_BilinearResize2D",
        &[&[2, 3, 4, 5]],
        "height=3 scale_width=1.5",
    ),
    (
        "_contrib_BilinearResize2D",
        &[&[2, 3, 4, 5], &[1, 1, 6, 3]],
        "mode=like",
    ),
    (
        "_contrib_AdaptiveAvgPooling2D",
        &[&[2, 3, 4, 5]],
        "output_size=(2,3)",
    ),
];
