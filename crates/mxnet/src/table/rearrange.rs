//! Operators that give the same elements another shape or order. In MXNet they all copy, so they do
//! here too. The copy is elementwise, and so fuses with whatever reads it.

use ndweave_array::{Array, ops};
use ndweave_layout::{
    AxisSet, Dim, Dims, Extent, Result, Slice, Tuple, ensure, error, resolve_axis, rules,
};
use smallvec::smallvec;

use super::{DATA, Ints, PAIR};
use crate::attribute::attributes;
use crate::legacy::{at_least_one_axis, is_np_shape};
use crate::operator::define;
use crate::{Meta, Operator, reshape};

attributes! {
    Reshape { shape: Ints = "()", reverse: bool = "False", target_shape: Ints = "()", keep_highest: bool = "False" }
    ReshapeLike { lhs_begin: Option<i64> = "None", lhs_end: Option<i64> = "None", rhs_begin: Option<i64> = "None", rhs_end: Option<i64> = "None" }
    ExpandDims { axis: isize }
    Squeeze { axis: Option<Ints> = "None" }
    Transpose { axes: Ints = "()" }
    SwapAxes { dim1: isize = "0", dim2: isize = "0" }
    Reverse { axis: Ints }
    BroadcastTo { shape: Ints = "()" }
    BroadcastAxis { axis: Ints = "()", size: Dims<usize> = "()" }
    BroadcastLike { lhs_axes: Option<Ints> = "None", rhs_axes: Option<Ints> = "None" }
    Blocks { block_size: usize }
    Diag { k: isize = "0", axis1: isize = "0", axis2: isize = "1" }
}

impl Reshape {
    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        if !self.shape.is_empty() || self.target_shape.is_empty() {
            return reshape::resolve(dims, &self.shape, self.reverse);
        }
        // In the oldest spelling, 0 marks the extent to infer.
        let mut codes: Ints = self
            .target_shape
            .iter()
            .map(|&code| if code == 0 { -1 } else { code })
            .collect();
        if self.keep_highest {
            codes[0] = 0;
        }
        reshape::resolve(dims, &codes, false)
    }
}

impl ReshapeLike {
    fn rule(&self, lhs: &[Dim], rhs: &[Dim]) -> Result<Dims<Dim>> {
        let range = |start, stop, rank| {
            Slice {
                start,
                stop,
                step: 1,
            }
            .resolve(rank)
            .map(|(start, count)| start..start + count)
        };
        let (old, new) = (
            range(self.lhs_begin, self.lhs_end, lhs.len())?,
            range(self.rhs_begin, self.rhs_end, rhs.len())?,
        );
        let shape: Dims<_> = lhs[..old.start]
            .iter()
            .chain(&rhs[new])
            .chain(&lhs[old.end..])
            .copied()
            .map(Some)
            .collect();
        rules::reshaped(lhs, &shape)
    }
}

fn broadcast(dims: &[Dim], to: Dims<Dim>) -> Result<Dims<Dim>> {
    rules::broadcasts_to(dims, &to).map(|()| to)
}

impl BroadcastTo {
    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        let missing = self.shape.len().saturating_sub(dims.len());
        let old = std::iter::repeat_n(Dim::from(1), missing).chain(dims.iter().copied());
        let extent = |(&code, old): (&isize, Dim)| match code {
            -1 => Ok(old),
            0 if !is_np_shape() => Ok(old),
            _ => usize::try_from(code).map(Dim::from).map_err(|_| {
                error!(
                    Shape,
                    "the shape {} has a negative extent",
                    Tuple(&self.shape)
                )
            }),
        };
        broadcast(
            dims,
            self.shape
                .iter()
                .zip(old)
                .map(extent)
                .collect::<Result<_>>()?,
        )
    }
}

/// The shape with each of `axes` set to its extent.
fn broadcast_axes(dims: &[Dim], axes: &[isize], extents: &[Dim]) -> Result<Dims<Dim>> {
    ensure!(
        axes.len() == extents.len(),
        Shape,
        "the axes {} need one extent each, not {}",
        Tuple(axes),
        Tuple(extents)
    );
    let mut shape = Dims::from_slice(dims);
    for (&axis, &extent) in axes.iter().zip(extents) {
        shape[resolve_axis(axis, dims.len())?] = extent;
    }
    broadcast(dims, shape)
}

impl BroadcastLike {
    fn rule(&self, lhs: &[Dim], rhs: &[Dim]) -> Result<Dims<Dim>> {
        if self.lhs_axes.is_none() && self.rhs_axes.is_none() {
            return broadcast(lhs, rhs.into());
        }
        if self.lhs_axes.as_ref().is_some_and(|axes| axes.is_empty()) {
            return Err(error!(Value, "`lhs_axes` is empty; give axes, or None"));
        }
        let extents = self
            .rhs_axes
            .iter()
            .flatten()
            .map(|&axis| Ok(rhs[resolve_axis(axis, rhs.len())?]));
        broadcast_axes(
            lhs,
            self.lhs_axes.as_deref().unwrap_or(&[]),
            &extents.collect::<Result<Dims<_>>>()?,
        )
    }
}

/// The shape without two of its axes, and with their diagonal `k` as the last.
pub(super) fn diagonal_shape(
    dims: &[Dim],
    k: isize,
    rows: isize,
    columns: isize,
) -> Result<Dims<Dim>> {
    let mut shape = rules::reduced(dims, AxisSet::resolve(&[rows, columns], dims.len())?, false);
    let extent = |axis| resolve_axis(axis, dims.len()).map(|axis| dims[axis]);
    shape.push(rules::diagonal(extent(rows)?, extent(columns)?, k));
    Ok(shape)
}

impl Diag {
    fn rule(&self, dims: &[Dim]) -> Result<Dims<Dim>> {
        if let [length] = dims {
            return Ok(smallvec![length.plus(self.k.unsigned_abs().into()); 2]);
        }
        diagonal_shape(dims, self.k, self.axis1, self.axis2)
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        match x[0].ndim() {
            1 => x[0].diag_embed(self.k),
            _ => x[0].diagonal(self.k, self.axis1, self.axis2),
        }
    }
}

fn transposed(a: &Transpose, dims: &[Dim]) -> Result<Dims<Dim>> {
    if a.axes.is_empty() {
        return Ok(dims.iter().rev().copied().collect());
    }
    Ok(rules::permutation(&a.axes, dims.len())?
        .iter()
        .map(|&axis| dims[axis])
        .collect())
}

fn swapped(a: &SwapAxes, dims: &[Dim]) -> Result<Dims<Dim>> {
    let mut shape = Dims::from_slice(dims);
    shape.swap(
        resolve_axis(a.dim1, dims.len())?,
        resolve_axis(a.dim2, dims.len())?,
    );
    Ok(shape)
}

fn flattened(dims: &[Dim]) -> Result<Dims<Dim>> {
    let (first, rest) = dims.split_at(dims.len().min(1));
    Ok(smallvec![rules::size(first), rules::size(rest)])
}

/// The computation of an operator that only reshapes: the table gives each result its rule's shape.
pub(super) fn unchanged<A>(_: &A, x: &[&Array], _: &[usize]) -> Result<Array> {
    Ok(x[0].clone())
}

pub(super) fn repeated<A>(_: &A, x: &[&Array], shape: &[usize]) -> Result<Array> {
    x[0].broadcast_to(shape)
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["Reshape", "reshape"], DATA, "A copy in another shape. In `shape`, 0 copies an extent, -1 infers one, -2 copies the rest, -3 merges two and -4 splits one.")
            .example("x, (-1,)", "[1.0, 2.0, 3.0, 4.0]").one(|a: &Reshape, x| x[0].reshaped(|dims| a.rule(dims)), unchanged),
        define(&["reshape_like"], PAIR, "`lhs` in the shape of `rhs`, or with a range of its axes replaced by a range of those of `rhs`.")
            .method()
            .example("x, nd.empty(4)", "[1.0, 2.0, 3.0, 4.0]").one(|a: &ReshapeLike, x| x[0].reshaped_with(&x[1], |lhs, rhs| a.rule(lhs, rhs)), unchanged),
        define(&["Flatten", "flatten"], DATA, "A matrix with one row for each position of the first axis.")
            .example("x[None]", "[[1.0, 2.0, 3.0, 4.0]]").one(|_: &(), x| x[0].reshaped(flattened), unchanged),
        define(&["expand_dims"], DATA, "A new axis of length 1 at `axis`.")
            .example("x, 0", "[[[1.0, 2.0], [3.0, 4.0]]]").one(|a: &ExpandDims, x| x[0].reshaped(|dims| rules::inserted(dims, a.axis, 1.into())), unchanged),
        define(&["squeeze"], DATA, "Without `axis`, or without every axis of length 1.").example("x[:1]", "[1.0, 2.0]").one(
            |a: &Squeeze, x| match (&a.axis, x[0].shape.known()) {
                // Any unknown extent may turn out to be 1.
                (None, None) => Ok(Meta { dtype: x[0].dtype, ..Meta::default() }),
                (axes, _) => x[0].reshaped(|dims| rules::squeezed(dims, axes.as_deref()).map(at_least_one_axis)),
            },
            unchanged,
        ),
        define(&["transpose"], DATA, "The axes in the order `axes`, or reversed.").method().example("x", "[[1.0, 3.0], [2.0, 4.0]]").one(
            |a, x| x[0].reshaped(|dims| transposed(a, dims)),
            |a, x, _| if a.axes.is_empty() { Ok(x[0].transpose()) } else { x[0].permute(&a.axes) },
        ),
        define(&["SwapAxis", "swapaxes"], DATA, "Two axes exchanged.")
            .method()
            .example("x, 0, 1", "[[1.0, 3.0], [2.0, 4.0]]").one(|a, x| x[0].reshaped(|dims| swapped(a, dims)), |a, x, _| x[0].swap_axes(a.dim1, a.dim2)),
        define(&["reverse", "flip"], DATA, "The elements along `axis` in reverse order.").method().example("x, axis=1", "[[2.0, 1.0], [4.0, 3.0]]").one(
            |a: &Reverse, x| x[0].reshaped(|dims| AxisSet::resolve(&a.axis, dims.len()).map(|_| dims.into())),
            |a, x, _| x[0].flip(&a.axis),
        ),
        define(&["broadcast_to"], DATA, "The elements repeated to fill `shape`. An extent of -1 is kept, as is 0 outside `np_shape`.")
            .method()
            .example("x[:1], (2, 2)", "[[1.0, 2.0], [1.0, 2.0]]").one(|a: &BroadcastTo, x| x[0].reshaped(|dims| a.rule(dims)), repeated),
        define(&["broadcast_axis", "broadcast_axes"], DATA, "Each of `axis`, of length 1, repeated to its `size`.").method().example("x[:1], axis=0, size=2", "[[1.0, 2.0], [1.0, 2.0]]").one(
            |a: &BroadcastAxis, x| x[0].reshaped(|dims| broadcast_axes(dims, &a.axis, &a.size.iter().map(|&n| n.into()).collect::<Dims<_>>())),
            repeated,
        ),
        define(&["broadcast_like"], PAIR, "`lhs` repeated to the shape of `rhs`, or along `lhs_axes` to the lengths of `rhs_axes`.")
            .example("x[:1], x", "[[1.0, 2.0], [1.0, 2.0]]").one(|a: &BroadcastLike, x| x[0].reshaped_with(&x[1], |lhs, rhs| a.rule(lhs, rhs)), repeated),
        define(&["depth_to_space"], DATA, "Moves channels of an NCHW array into square blocks of pixels.").method().example("x.reshape(1, 4, 1, 1), 2", "[[[[1.0, 2.0], [3.0, 4.0]]]]").one(|a: &Blocks, x| x[0].reshaped(|dims| ops::shape::depth_to_space_shape(dims, a.block_size)), |a, x, _| x[0].depth_to_space(a.block_size)),
        define(&["space_to_depth"], DATA, "Moves square blocks of pixels of an NCHW array into channels.").method().example("x[None, None], 2", "[[[[1.0]], [[2.0]], [[3.0]], [[4.0]]]]").one(|a: &Blocks, x| x[0].reshaped(|dims| ops::shape::space_to_depth_shape(dims, a.block_size)), |a, x, _| x[0].space_to_depth(a.block_size)),
        define(&["diag", "_np_diag"], DATA, "Diagonal `k` of two axes, or for a vector the matrix with that diagonal.")
            .method()
            .example("x", "[1.0, 4.0]").one(|a: &Diag, x| x[0].reshaped(|dims| a.rule(dims)), Diag::run),
    ]
}
