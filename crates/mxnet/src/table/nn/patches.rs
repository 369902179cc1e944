//! The windows of images as the columns of a matrix, and back.

use ndweave_array::Array;
use ndweave_array::nn::{WindowParams, fold, unfold};
use ndweave_layout::{Dim, Dims, Extent, Result, Shape, Tuple, ensure, rules};

use super::window::{Channels, window_count, window_params};
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::DATA;
use crate::table::sequence::extents;
use crate::{Meta, Operator};

attributes! {
    Unfold { kernel: Shape, stride: Shape = "()", dilate: Shape = "()", pad: Shape = "()" }
    Fold { output_size: Shape, kernel: Shape, stride: Shape = "()", dilate: Shape = "()", pad: Shape = "()" }
}

fn count_windows(window_params: &[WindowParams], image: &[Dim]) -> Result<Dim> {
    (window_params.iter().zip(image)).try_fold(Dim::from(1), |count, (axis_params, extent)| {
        let along = extent.0.map(|extent| window_count(axis_params, extent));
        Ok(count.times(Dim(along.transpose()?)))
    })
}

impl Unfold {
    fn window_params(&self) -> Result<Dims<WindowParams>> {
        window_params(&self.kernel, &self.stride, &self.dilate, &self.pad)
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let window_params = self.window_params()?;
        x[0].reshaped(|dims| {
            let dims = Channels::new(None, window_params.len())?.of_data(dims)?;
            let rows = dims[1].times(rules::size(&self.kernel).into());
            Ok(Dims::from_slice(&[
                dims[0],
                rows,
                count_windows(&window_params, &dims[2..])?,
            ]))
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        unfold(x[0], &self.window_params()?)
    }
}

impl Fold {
    fn window_params(&self) -> Result<Dims<WindowParams>> {
        window_params(&self.kernel, &self.stride, &self.dilate, &self.pad)
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let (window_params, kernel_size) = (self.window_params()?, rules::size(&self.kernel));
        let (size, kernel) = (Tuple(&self.output_size), Tuple(&self.kernel));
        ensure!(
            self.output_size.len() == window_params.len(),
            Value,
            "`output_size` {size} and `kernel` {kernel} must have as many axes"
        );
        let image: Dims<Dim> = self
            .output_size
            .iter()
            .map(|&extent| extent.into())
            .collect();
        let [batch, rows, _] = extents(&x[0], "data", "(batch, channels * taps, windows)")?;
        x[0].expect(
            "data",
            &[batch, rows, count_windows(&window_params, &image)?],
            Some("a column for each window"),
        )?;
        ensure!(
            rows.0.is_none_or(|rows| rows.is_multiple_of(kernel_size)),
            Shape,
            "`data` has {rows} rows, which do not divide by the {kernel_size} taps of `kernel` {kernel}"
        );
        let channels = Dim(rows.0.map(|rows| rows / kernel_size));
        Ok(Meta {
            shape: [batch, channels]
                .into_iter()
                .chain(image)
                .collect::<Dims<_>>()
                .into(),
            dtype: x[0].dtype,
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        fold(x[0], &self.output_size, &self.window_params()?)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["im2col"], DATA, "The windows of a convolution as columns, in the shape (batch, channels * taps, windows).")
            .example("nd.array([[[1, 2, 3]]]), kernel=2", "[[[1.0, 2.0], [2.0, 3.0]]]").one(Unfold::rule, Unfold::run),
        define(&["col2im"], DATA, "Images of `output_size`, in which each pixel is the sum of the values that `im2col` would have taken from it.")
            .example("x[None], output_size=3, kernel=2", "[[[1.0, 5.0, 4.0]]]").one(Fold::rule, Fold::run),
    ]
}
