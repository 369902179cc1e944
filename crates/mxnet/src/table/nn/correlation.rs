//! FlowNet's comparison of two images at many displacements.

use ndweave_array::ops::nn::{Slide, sum_pool};
use ndweave_array::ops::reduce::{mean_dtype, working_dtype};
use ndweave_array::{Array, Padding};
use ndweave_layout::{Dim, Dims, Result, Slice, ensure, error};

use super::window::per_axis;
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::create::zeros_beside;
use crate::table::resize::image_extents;
use crate::{Meta, Operator};

attributes! {
    Correlation {
        kernel_size: usize = "1", max_displacement: usize = "1", stride1: usize = "1", stride2: usize = "1",
        pad_size: usize = "0", is_multiply: bool = "True",
    }
}

impl Correlation {
    /// The displacements along each axis, on either side of none.
    fn radius(&self) -> usize {
        self.max_displacement / self.stride2
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        for (name, value, least) in [
            ("kernel_size", self.kernel_size, 1),
            ("max_displacement", self.max_displacement, 0),
            ("stride1", self.stride1, 1),
            ("stride2", self.stride2, 1),
            ("pad_size", self.pad_size, 0),
        ] {
            per_axis(name, &[value], 1, least)?;
        }
        ensure!(
            self.kernel_size % 2 == 1,
            Value,
            "`kernel_size` must be odd, not {}",
            self.kernel_size
        );
        let both = x[0].unified(&x[1])?;
        let [batch, _, height, width] = image_extents(&both, "data1")?;
        let windows = |extent: Dim| {
            let reach = 2 * self.max_displacement + self.kernel_size;
            let count = |extent: usize| match extent
                .saturating_add(2 * self.pad_size)
                .checked_sub(reach)
            {
                Some(room) => Ok(room / self.stride1 + 1),
                None => Err(error!(
                    Shape,
                    "the kernel and its displacements span {reach}, more than {extent} pixels and their padding; raise `pad_size`"
                )),
            };
            extent.0.map(count).transpose().map(Dim)
        };
        let side = 2 * self.radius() + 1;
        Ok(Meta {
            shape: Dims::from_slice(&[
                batch,
                side.saturating_mul(side).into(),
                windows(height)?,
                windows(width)?,
            ])
            .into(),
            dtype: both.dtype.map(mean_dtype),
        })
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        if x[0].size() == 0 {
            return zeros_beside(x[0], shape);
        }
        let dtype = working_dtype(x[0].dtype().promote(x[1].dtype()));
        let border = (self.pad_size, self.pad_size);
        let padded = |x: &Array| {
            let widths = [(0, 0), (0, 0), border, border];
            x.clone()
                .into_dtype(dtype)?
                .pad(&widths, Padding::Constant(0.into()))
        };
        // A kernel of one pixel needs only the pixels that the stride lands on.
        let step = if self.kernel_size == 1 {
            self.stride1
        } else {
            1
        };
        let spans = [2, 3].map(|axis| (shape[axis] - 1) * self.stride1 + self.kernel_size);
        let from = |images: &Array, corner: [usize; 2]| {
            (0..2).try_fold(images.clone(), |images, axis| {
                let range = Slice::from(corner[axis]..corner[axis] + spans[axis]);
                images.slice_axis(
                    2 + axis as isize,
                    Slice {
                        step: step as i64,
                        ..range
                    },
                )
            })
        };
        let (fixed, moving) = (
            from(&padded(x[0])?, [self.max_displacement; 2])?,
            padded(x[1])?,
        );
        let sums = zeros_beside(
            &fixed,
            &[shape[0], shape[1], fixed.shape()[2], fixed.shape()[3]],
        )?;
        // There may be far too many displacements to loop over.
        sums.allocate()?;
        let (side, first) = (2 * self.radius() + 1, self.max_displacement % self.stride2);
        for at in 0..shape[1] {
            let moved = from(
                &moving,
                [at / side, at % side].map(|steps| first + steps * self.stride2),
            )?;
            let terms = match self.is_multiply {
                true => fixed.mul(moved)?,
                false => fixed.sub(moved)?.abs()?,
            };
            sums.slice_axis(1, at..at + 1)?
                .assign(terms.sum(1)?.expand_dims(1)?)?;
        }
        let slide = Slide {
            taps: self.kernel_size,
            stride: self.stride1,
            dilation: 1,
            padding: 0,
        };
        let sums = match self.kernel_size {
            1 => sums,
            _ => sum_pool(&sums, &[slide; 2], &shape[2..])?,
        };
        sums.div((self.kernel_size as f64).powi(2) * x[0].shape()[1] as f64)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Correlation"], &["data1", "data2"],
            "For windows of `data1` that are `stride1` apart, the mean of their products with windows of `data2`, or without `is_multiply` of their absolute differences. \
             There is a channel for each displacement up to `max_displacement`, in steps of `stride2`.")
            .example("x.reshape(1, 2, 1, 2), x.reshape(1, 2, 1, 2), max_displacement=0", "[[[[5.0, 10.0]]]]").one(Correlation::rule, Correlation::run),
    ]
}
