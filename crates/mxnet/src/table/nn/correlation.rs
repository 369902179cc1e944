//! FlowNet's comparison of two images at many displacements.

use ndweave_array::Array;
use ndweave_array::ops::reduce::mean_dtype;
use ndweave_array::vision::{CorrelationOptions, correlation};
use ndweave_layout::{Dim, Dims, Result, ensure, error};

use super::window::per_axis;
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::resize::image_extents;
use crate::{Meta, Operator};

attributes! {
    Correlation {
        kernel_size: usize = "1", max_displacement: usize = "1", stride1: usize = "1", stride2: usize = "1",
        pad_size: usize = "0", is_multiply: bool = "True",
    }
}

impl Correlation {
    fn options(&self) -> CorrelationOptions {
        CorrelationOptions::default()
            .kernel_size(self.kernel_size)
            .max_displacement(self.max_displacement)
            .stride(self.stride1)
            .displacement_stride(self.stride2)
            .padding(self.pad_size)
            .subtracts(!self.is_multiply)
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
        let (options, span) = (self.options(), self.options().span());
        let count = |extent: usize| {
            options.patches(extent).ok_or_else(|| {
                error!(Shape, "the kernel and its displacements span {span}, more than {extent} pixels and their padding; raise `pad_size`")
            })
        };
        let windows = |extent: Dim| extent.0.map(count).transpose().map(Dim);
        let side = options.displacements();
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

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        correlation(x[0], x[1], self.options())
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
