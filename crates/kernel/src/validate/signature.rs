//! The number, ranks, shapes, dtypes and layouts of each primitive's operands, and its parameters.
//!
//! Each function here holds a back end's caller to the documentation of one [`Primitive`]. The
//! checks in `memory` have passed, so sizes do not overflow and only sparse inputs can be empty.

use ndweave_layout::DType::{self, Bool, F32, F64, I64};
use ndweave_layout::Result;

use super::{OperandSpec, Violation, require};
use crate::{ConvOperand, Linalg, PoolMode, Primitive, Sparse, WindowParams};

type Specs<'a> = &'a [OperandSpec<'a>];
type Checked = Result<(), Violation>;

const COUNT: Violation = "the number of operands must be the one that it states";
const RANK: Violation = "the ranks must be those that it states";
const SHAPE: Violation = "the shapes must agree as it states";
const DTYPE: Violation = "the dtypes must be those that it states";
const DENSE: Violation = "the operands that it calls dense must be row-major without gaps";

const FLOATS: &[DType] = &[F32, F64];
const FLOATS_OR_I64: &[DType] = &[F32, F64, I64];

impl<'a> OperandSpec<'a> {
    #[inline(always)]
    fn shape(&self) -> &'a [usize] {
        &self.layout.shape
    }

    /// The extents of an operand of rank `N`.
    fn extents<const N: usize>(&self) -> Result<[usize; N], Violation> {
        self.shape().try_into().map_err(|_| RANK)
    }

    /// The leading extents, and the last `N`.
    #[inline(always)]
    fn split<const N: usize>(&self) -> Result<(&'a [usize], [usize; N]), Violation> {
        let (leading, last) = self.shape().split_last_chunk().ok_or(RANK)?;
        Ok((leading, *last))
    }

    /// Whether these axes, listed from the innermost, lie in memory without gaps.
    fn is_dense_along(&self, axes: impl IntoIterator<Item = usize>) -> bool {
        let mut step = 1;
        axes.into_iter().all(|axis| {
            let extent = self.layout.shape[axis];
            let fits = extent == 1 || self.layout.strides[axis] == step;
            step *= extent as isize;
            fits
        })
    }
}

#[inline(always)]
fn exactly<'a, const N: usize>(operands: Specs<'a>) -> Result<[&'a OperandSpec<'a>; N], Violation> {
    let operands: &[_; N] = operands.try_into().map_err(|_| COUNT)?;
    Ok(operands.each_ref())
}

/// Compares short shapes in a loop, where `==` would call `memcmp`.
#[inline(always)]
fn same(a: &[usize], b: &[usize]) -> Checked {
    require(
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b),
        SHAPE,
    )
}

#[inline(always)]
fn typed<'a>(dtype: DType, operands: impl IntoIterator<Item = &'a OperandSpec<'a>>) -> Checked {
    require(operands.into_iter().all(|it| it.dtype == dtype), DTYPE)
}

#[inline(always)]
fn one_of(dtypes: &[DType], operand: &OperandSpec<'_>) -> Checked {
    require(dtypes.contains(&operand.dtype), DTYPE)
}

#[inline(always)]
fn dense<'a>(operands: impl IntoIterator<Item = &'a OperandSpec<'a>>) -> Checked {
    require(operands.into_iter().all(|it| it.layout.is_dense()), DENSE)
}

pub(super) fn check(primitive: &Primitive, inputs: Specs<'_>, outputs: Specs<'_>) -> Checked {
    let ([input, ..], [output, more_outputs @ ..]) = (inputs, outputs) else {
        return Err(COUNT);
    };
    let may_have_more = matches!(
        primitive,
        Primitive::Sort { .. } | Primitive::Linalg(_) | Primitive::Sparse(Sparse::Distinct { .. })
    );
    require(more_outputs.is_empty() || may_have_more, COUNT)?;
    let only_input = || exactly(inputs).map(|[input]| input);
    match *primitive {
        Primitive::Check(_) => {
            typed(F64, [only_input()?, output])?;
            same(input.shape(), output.shape())?;
            dense([input, output])
        }
        Primitive::Sample { .. } => {
            typed(F64, [only_input()?, output])?;
            same(input.shape(), output.shape())?;
            dense([output])
        }
        Primitive::Matmul => matmul(exactly(inputs)?, output),
        Primitive::Linalg(routine) => linalg(routine, inputs, outputs),
        Primitive::Convolve {
            ref window_params,
            groups,
            wanted,
        } => convolve(window_params, groups, wanted, inputs, output),
        Primitive::Pool(pooled, ref window_params) => {
            let most = if pooled == PoolMode::Sum { 1 } else { 2 };
            require(inputs.len() <= most, COUNT)?;
            pool(window_params, [input, output], &inputs[1..])
        }
        Primitive::Unpool(pooled, ref window_params) => {
            let count = if pooled == PoolMode::Sum { 1 } else { 2 };
            require(inputs.len() == count, COUNT)?;
            pool(window_params, [output, input], &inputs[1..])
        }
        Primitive::Sort {
            values, positions, ..
        } => sort(only_input()?, outputs, [values, positions]),
        Primitive::ArgExtreme { .. } => {
            let ((lines, [_]), (results, [length])) = (only_input()?.split()?, output.split()?);
            typed(I64, [output])?;
            require(length == 1, SHAPE)?;
            same(lines, results)
        }
        Primitive::Cumulative { .. } => {
            typed(input.dtype.wide(), [only_input()?, output])?;
            input.split::<1>()?;
            same(input.shape(), output.shape())
        }
        Primitive::Nonzero => {
            typed(Bool, [only_input()?])?;
            typed(I64, [output])?;
            output.extents::<1>()?;
            dense([input, output])
        }
        Primitive::CountNonzero => {
            typed(Bool, [only_input()?])?;
            typed(I64, [output])?;
            require(output.layout.size() == 1, SHAPE)?;
            dense([input])
        }
        Primitive::Compress => {
            let [values, mask] = exactly(inputs)?;
            typed(Bool, [mask])?;
            typed(values.dtype, [output])?;
            output.extents::<1>()?;
            same(values.shape(), mask.shape())?;
            dense([values, mask, output])
        }
        Primitive::Search { .. } => {
            let [sorted, values] = exactly(inputs)?;
            require(sorted.dtype == sorted.dtype.wide(), DTYPE)?;
            typed(sorted.dtype, [values])?;
            typed(I64, [output])?;
            sorted.extents::<1>()?;
            same(values.shape(), output.shape())?;
            dense([sorted, values, output])
        }
        Primitive::Interpolate => {
            let [values, points, heights] = exactly(inputs)?;
            typed(F64, [values, points, heights, output])?;
            same(&points.extents::<1>()?, heights.shape())?;
            same(values.shape(), output.shape())?;
            dense([values, points, heights, output])
        }
        Primitive::Gather { ref axes, .. } | Primitive::Scatter { ref axes, .. } => {
            indexed(axes.len(), inputs, output)
        }
        Primitive::ScatterAdd { ref axes, .. } => {
            one_of(FLOATS, output)?;
            indexed(axes.len(), inputs, output)
        }
        Primitive::Nms { .. } => {
            let [edges @ .., classes, labels] = exactly::<6>(inputs)?;
            one_of(FLOATS, input)?;
            typed(input.dtype, edges)?;
            typed(I64, [classes, labels, output])?;
            output.split::<1>()?;
            (inputs.iter()).try_for_each(|input| same(input.shape(), output.shape()))
        }
        Primitive::BipartiteMatch { .. } => {
            one_of(FLOATS, only_input()?)?;
            typed(I64, [output])?;
            let (stack, [_, _]) = input.split()?;
            same(&input.shape()[..=stack.len()], output.shape())?;
            dense([input, output])
        }
        Primitive::RoiPool => roi_pool(exactly(inputs)?, output),
        Primitive::RoiAlign { samples, adjoint } => {
            require(samples != Some(0), "a bin must have at least one sample")?;
            roi_align(exactly(inputs)?, output, adjoint)
        }
        Primitive::Sparse(routine) => sparse(routine, inputs, outputs),
        Primitive::Resample { .. } => {
            one_of(FLOATS, only_input()?)?;
            typed(input.dtype, [output])?;
            same(&input.extents::<4>()?[..2], &output.extents::<4>()?[..2])?;
            dense([input, output])
        }
    }
}

#[inline(always)]
fn matmul([a, b]: [&OperandSpec<'_>; 2], c: &OperandSpec<'_>) -> Checked {
    one_of(FLOATS_OR_I64, c)?;
    typed(c.dtype, [a, b])?;
    let ((a_stack, [m, k]), (b_stack, [depth, n])) = (a.split()?, b.split()?);
    let (stack, [rows, columns]) = c.split()?;
    require(k == depth && m == rows && n == columns, SHAPE)?;
    same(a_stack, stack)?;
    same(b_stack, stack)?;
    dense([c])
}

/// A gather or a scatter along this many axes.
#[inline(always)]
fn indexed(axes: usize, inputs: Specs<'_>, output: &OperandSpec<'_>) -> Checked {
    require(inputs.len() == 1 + axes, COUNT)?;
    typed(output.dtype, &inputs[..1])?;
    typed(I64, &inputs[1..])?;
    (inputs.iter()).try_for_each(|input| same(input.shape(), output.shape()))
}

fn sort(input: &OperandSpec<'_>, outputs: Specs<'_>, [values, positions]: [bool; 2]) -> Checked {
    let count = usize::from(values) + usize::from(positions);
    require(outputs.len() == count, COUNT)?;
    let (values, positions) = outputs.split_at(values.into());
    typed(input.dtype.wide(), values.iter().chain([input]))?;
    typed(I64, positions)?;
    let ((lines, [length]), (results, [kept])) = (input.split()?, outputs[0].split()?);
    require(kept <= length, SHAPE)?;
    same(lines, results)?;
    same(outputs[0].shape(), outputs[count - 1].shape())
}

fn linalg(routine: Linalg, inputs: Specs<'_>, outputs: Specs<'_>) -> Checked {
    use Linalg::*;
    one_of(FLOATS, &inputs[0])?;
    typed(inputs[0].dtype, inputs.iter().chain(outputs))?;
    let solves = matches!(routine, Solve | SolveTriangular { .. });
    require(inputs.len() == 1 + usize::from(solves), COUNT)?;
    let (stack, [m, n]) = inputs[0].split()?;
    require(m == n || matches!(routine, Qr | Svd), SHAPE)?;
    for input in inputs {
        let (own_stack, [rows, _]) = input.split()?;
        same(own_stack, stack)?;
        require(rows == m, SHAPE)?;
        require(input.is_dense_along([stack.len() + 1, stack.len()]), DENSE)?;
    }
    dense(outputs)?;
    // Whether the outputs are stacks of results with these shapes.
    let give = |results: &[&[usize]]| {
        require(outputs.len() == results.len(), COUNT)?;
        outputs.iter().zip(results).try_for_each(|(output, each)| {
            let (own_stack, own) = output.shape().split_at_checked(stack.len()).ok_or(RANK)?;
            same(own_stack, stack).and(same(own, each))
        })
    };
    let k = m.min(n);
    match routine {
        Cholesky => give(&[&[n, n]]),
        Solve | SolveTriangular { .. } => give(&[&inputs[1].shape()[stack.len()..]]),
        Determinant => give(&[&[]]),
        LogDeterminant => give(&[&[], &[]]),
        Qr => give(&[&[m, k], &[k, n]]).or_else(|_| give(&[&[m, m], &[m, n]])),
        Eigh | Svd if outputs.len() == 1 => give(&[&[k]]),
        Eigh => give(&[&[n], &[n, n]]),
        Svd => give(&[&[k], &[m, k], &[k, n]]).or_else(|_| give(&[&[k], &[m, m], &[n, n]])),
    }
}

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

fn convolve(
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
fn pool(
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

fn roi_pool([images, rectangles]: [&OperandSpec<'_>; 2], output: &OperandSpec<'_>) -> Checked {
    one_of(FLOATS, images)?;
    typed(I64, [rectangles, output])?;
    let ([_, channels, _, _], [regions, bins, fields]) = (images.extents()?, rectangles.extents()?);
    require(
        fields == 5 && output.extents()? == [regions, channels, bins],
        SHAPE,
    )?;
    dense([images, rectangles, output])
}

fn roi_align(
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

fn sparse(routine: Sparse, inputs: Specs<'_>, outputs: Specs<'_>) -> Checked {
    dense(inputs.iter().chain(outputs))?;
    let size = |operand: &OperandSpec<'_>| operand.layout.size();
    match routine {
        Sparse::Check { .. } => {
            require(inputs.len() <= 2, COUNT)?;
            typed(I64, inputs)?;
            require(inputs[1..].iter().all(|starts| size(starts) > 0), SHAPE)
        }
        Sparse::Search => {
            let [_, values] = exactly(inputs)?;
            typed(I64, inputs.iter().chain(outputs))?;
            same(values.shape(), outputs[0].shape())
        }
        Sparse::Distinct { extent } => {
            let ([keys], [ranks, distinct, count]) = (exactly(inputs)?, exactly(outputs)?);
            typed(I64, [keys, ranks, distinct, count])?;
            let has_room = size(distinct) >= size(keys).min(extent);
            require(
                size(ranks) == size(keys) && has_room && size(count) == 1,
                SHAPE,
            )
        }
        Sparse::Product {
            transposed,
            structure,
        } => {
            let ([starts, columns, values, factor], output) = (exactly(inputs)?, &outputs[0]);
            typed(I64, [starts, columns])?;
            one_of(FLOATS_OR_I64, output)?;
            typed(output.dtype, [values, factor])?;
            let ([depth, width], [height, result_width]) = (factor.extents()?, output.extents()?);
            let shape = match transposed {
                true => [depth, height],
                false => [height, depth],
            };
            require(shape == structure.shape() && width == result_width, SHAPE)?;
            require(
                size(starts) == shape[0] + 1 && size(columns) == size(values),
                SHAPE,
            )
        }
    }
}
