//! The signatures of convolution, pooling and the primitives on regions of images.

use ndweave_layout::DType::{F64, I64};

use super::{COUNT, Checked, DENSE, FLOATS, RANK, SHAPE, Specs, dense, one_of, same, typed};
use crate::validate::{OperandSpec, require};
use crate::{ConvOperand, WindowParams};

fn window_parameters(window_params: &[WindowParams]) -> Checked {
    let is_positive = |axis_params: &WindowParams| {
        axis_params
            .kernel_size
            .min(axis_params.stride)
            .min(axis_params.dilation)
            > 0
    };
    require(
        (1..=3).contains(&window_params.len()) && window_params.iter().all(is_positive),
        "a window must have 1 to 3 axes, whose sizes, strides and dilations are at least 1",
    )
}

pub(super) fn convolve(
    window_params: &[WindowParams],
    groups: usize,
    wanted: ConvOperand,
    inputs: Specs<'_>,
    output: &OperandSpec<'_>,
) -> Checked {
    window_parameters(window_params)?;
    let most_biases = usize::from(wanted != ConvOperand::Filters);
    let [first, second, biases @ ..] = inputs else {
        return Err(COUNT);
    };
    require(biases.len() <= most_biases, COUNT)?;
    one_of(FLOATS, output)?;
    typed(output.dtype, inputs)?;
    let [image, filters, features] = match wanted {
        ConvOperand::Image => [output, first, second],
        ConvOperand::Filters => [first, output, second],
        ConvOperand::Output => [first, second, output],
    };
    let rank = window_params.len() + 2;
    let shapes = [image, filters, features].map(OperandSpec::shape);
    require(shapes.iter().all(|shape| shape.len() == rank), RANK)?;
    let [x, w, y] = shapes;
    require(
        w[1].checked_mul(groups) == Some(x[1]) && w[0].is_multiple_of(groups),
        "the groups must divide the channels and the filters",
    )?;
    let kernel_size = window_params
        .iter()
        .map(|axis_params| &axis_params.kernel_size);
    require(
        x[0] == y[0] && w[0] == y[1] && kernel_size.eq(&w[2..]),
        SHAPE,
    )?;
    (biases.iter()).try_for_each(|bias| same(bias.shape(), &output.shape()[1..2]))?;
    dense([filters, output].into_iter().chain(biases))?;
    let is_readable = |images: &OperandSpec<'_>| {
        let channels_last = [1].into_iter().chain((2..rank).rev()).chain([0]);
        images.layout.is_dense()
            || images.allocation.gpu.is_none() && images.is_dense_along(channels_last)
    };
    require(is_readable(image) && is_readable(features), DENSE)
}

/// Pooling in either direction. `guides` holds the guide, if that is an operand of its own.
pub(super) fn pool(
    window_params: &[WindowParams],
    [image, pooled]: [&OperandSpec<'_>; 2],
    guides: Specs<'_>,
) -> Checked {
    window_parameters(window_params)?;
    one_of(FLOATS, image)?;
    typed(image.dtype, guides.iter().chain([pooled]))?;
    let rank = image.shape().len();
    require(
        rank >= window_params.len() && rank == pooled.shape().len(),
        RANK,
    )?;
    let leading = rank - window_params.len();
    same(&image.shape()[..leading], &pooled.shape()[..leading])?;
    (guides.iter()).try_for_each(|guide| same(guide.shape(), image.shape()))?;
    dense(guides.iter().chain([image, pooled]))
}

pub(super) fn roi_pool(
    [images, rectangles]: [&OperandSpec<'_>; 2],
    output: &OperandSpec<'_>,
) -> Checked {
    one_of(FLOATS, images)?;
    typed(I64, [rectangles, output])?;
    let ([_, channels, _, _], [regions, bins, fields]) = (images.extents()?, rectangles.extents()?);
    require(
        fields == 5 && output.extents()? == [regions, channels, bins],
        SHAPE,
    )?;
    dense([images, rectangles, output])
}

pub(super) fn roi_align(
    [input, regions]: [&OperandSpec<'_>; 2],
    output: &OperandSpec<'_>,
    adjoint: bool,
) -> Checked {
    one_of(FLOATS, input)?;
    typed(input.dtype, [output])?;
    typed(F64, [regions])?;
    let (images, bins) = match adjoint {
        true => (output, input),
        false => (input, output),
    };
    let ([_, sets, _, _, channels], [count, rows, columns, depth]) =
        (images.extents()?, bins.extents()?);
    require(regions.extents()? == [count, 5], SHAPE)?;
    require(
        depth == channels && (sets == 1 || sets == rows * columns),
        SHAPE,
    )?;
    dense([regions, output])
}
