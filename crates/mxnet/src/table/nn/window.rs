//! The attributes that convolution and pooling share.

use ndweave_array::Array;
use ndweave_array::nn::{LARGEST_WINDOW, WindowParams, window_slack, window_span};
use ndweave_layout::{Dim, Dims, Result, Tuple, ensure, error};

use crate::attribute::choices;

choices! {
    pub(super) Layout { Ncdhw = "NCDHW", Nchw = "NCHW", Ncw = "NCW", Ndhwc = "NDHWC", Nhwc = "NHWC", Nwc = "NWC" }
}

/// An attribute with one value of at least `least` for each axis, which is also its default.
pub(super) fn per_axis(
    name: &str,
    given: &[usize],
    axes: usize,
    least: usize,
) -> Result<Dims<usize>> {
    let values = if given.is_empty() {
        Dims::from_elem(least, axes)
    } else {
        given.into()
    };
    let fits = values.len() == axes
        && values
            .iter()
            .all(|value| (least..=LARGEST_WINDOW).contains(value));
    ensure!(
        fits,
        Value,
        "`{name}` must have {axes} values from {least} to {LARGEST_WINDOW}, not {}",
        Tuple(given)
    );
    Ok(values)
}

pub(super) fn window_params(
    kernel: &[usize],
    stride: &[usize],
    dilate: &[usize],
    pad: &[usize],
) -> Result<Dims<WindowParams>> {
    let axes = kernel.len();
    ensure!(
        (1..=3).contains(&axes),
        Value,
        "`kernel` must have 1 to 3 extents, not {}",
        Tuple(kernel)
    );
    let (kernel_size, stride) = (
        per_axis("kernel", kernel, axes, 1)?,
        per_axis("stride", stride, axes, 1)?,
    );
    let (dilation, padding) = (
        per_axis("dilate", dilate, axes, 1)?,
        per_axis("pad", pad, axes, 0)?,
    );
    Ok((0..axes)
        .map(|at| WindowParams {
            kernel_size: kernel_size[at],
            stride: stride[at],
            dilation: dilation[at],
            padding: padding[at],
        })
        .collect())
}

/// How many pixels a window can move along a padded axis of this length.
pub(super) fn slack(axis_params: &WindowParams, extent: usize) -> Result<usize> {
    window_slack(axis_params, extent).ok_or_else(|| {
        let (span, padded) = (window_span(axis_params), extent.saturating_add(2 * axis_params.padding));
        error!(Shape, "a window that spans {span} does not fit an axis of length {extent}, padded to {padded}; use a smaller `kernel` or more `pad`")
    })
}

/// How many whole windows fit along a padded axis of this length.
pub(super) fn window_count(axis_params: &WindowParams, extent: usize) -> Result<usize> {
    Ok(slack(axis_params, extent)? / axis_params.stride + 1)
}

/// Where an array has its channels. The core has them second.
#[derive(Clone, Copy)]
pub(super) struct Channels {
    are_last: bool,
    rank: usize,
}

impl Channels {
    pub fn new(layout: Option<Layout>, axes: usize) -> Result<Self> {
        let (are_last, named) = match layout {
            None => (false, axes),
            Some(Layout::Ncw) => (false, 1),
            Some(Layout::Nchw) => (false, 2),
            Some(Layout::Ncdhw) => (false, 3),
            Some(Layout::Nwc) => (true, 1),
            Some(Layout::Nhwc) => (true, 2),
            Some(Layout::Ndhwc) => (true, 3),
        };
        ensure!(
            named == axes,
            Value,
            "`layout` has {named} spatial axes, and the window has {axes}"
        );
        Ok(Self {
            are_last,
            rank: axes + 2,
        })
    }

    /// The extents of `data` in the core's order.
    pub fn of_data(self, dims: &[Dim]) -> Result<Dims<Dim>> {
        let (rank, axes) = (self.rank, self.rank - 2);
        ensure!(
            dims.len() == rank,
            Shape,
            "`data` must have {rank} axes, for the batch, the channels and a window of {axes}, not the shape {}",
            Tuple(dims)
        );
        Ok(self.second(dims))
    }

    pub fn second<E: Copy>(self, dims: &[E]) -> Dims<E> {
        let mut dims = Dims::from_slice(dims);
        dims[1..].rotate_right(self.are_last.into());
        dims
    }

    /// The reverse of `second`.
    pub fn placed(self, mut dims: Dims<Dim>) -> Dims<Dim> {
        dims[1..].rotate_left(self.are_last.into());
        dims
    }

    pub fn axis(self) -> isize {
        if self.are_last { -1 } else { 1 }
    }

    pub fn to_core(self, array: &Array) -> Result<Array> {
        array.move_axis(self.axis(), 1)
    }

    pub fn to_user(self, array: &Array) -> Result<Array> {
        array.move_axis(1, self.axis())
    }
}
