//! Adding up the gradient of one output, whose readers may each have seen another view of it.

use ndweave_layout::{DType, Dims, Layout, Result, Shape};

use crate::Array;
use crate::elementwise::broadcast_axes;
use crate::runtime::Origin;
use crate::tape::{Edge, OutputMeta};

/// A gradient that nothing else refers to, laid out as its output is. It can be changed in place,
/// through any layout that lies within the output.
pub(super) struct Owned {
    values: Array,
    /// From the output's offsets to those in `values`.
    shift: isize,
}

impl Owned {
    /// `initial` has the output's shape, which is not empty. `None` stands for zeros.
    fn new(meta: &OutputMeta, initial: Option<&Array>) -> Result<Self> {
        let span = meta.layout.span();
        let shape = Shape::from_slice(&[span.len()]);
        let memory = Array::new(shape, meta.dtype, meta.device, Origin::Blank, None)?;
        let mut owned = Self {
            values: memory,
            shift: -span.start,
        };
        owned.values = owned.part(&meta.layout, meta.dtype);
        match initial {
            Some(initial) => owned.values.assign(initial)?,
            None => owned.values.fill(0)?,
        }
        Ok(owned)
    }

    /// `dtype` is the output's, or else that of its real and imaginary parts, which `layout` then counts.
    pub fn part(&self, layout: &Layout, dtype: DType) -> Array {
        let moved = |by: isize| Layout {
            offset: layout.offset + by,
            ..layout.clone()
        };
        match dtype == self.values.dtype() {
            true => self.values.view(moved(self.shift)),
            false => self.values.view_of_parts(moved(2 * self.shift)),
        }
    }
}

/// The gradient of an output so far, in that output's shape and dtype.
pub(super) enum GradSum {
    Shared(Array),
    Owned(Owned),
}

impl GradSum {
    pub fn values(&self) -> &Array {
        match self {
            Self::Shared(values) | Self::Owned(Owned { values, .. }) => values,
        }
    }

    /// Rules take dense output gradients. Only a variable's gradient stays sparse.
    pub fn into_dense(self) -> Result<Self> {
        match self {
            Self::Shared(values) => values.into_dense().map(Self::Shared),
            owned => Ok(owned),
        }
    }

    pub fn into_owned(sum: Option<Self>, meta: &OutputMeta) -> Result<Owned> {
        match sum {
            Some(Self::Owned(owned)) => Ok(owned),
            sum => Owned::new(meta, sum.as_ref().map(Self::values)),
        }
    }

    /// `sum` plus a gradient in the output's shape.
    pub fn plus_whole(sum: Option<Self>, more: Self) -> Result<Self> {
        match (sum, more) {
            (None, more) => Ok(more),
            (Some(Self::Shared(a)), Self::Shared(b)) => Ok(Self::Shared(a.add(b)?)),
            (Some(Self::Owned(owned)), other) | (Some(other), Self::Owned(owned)) => {
                owned.values.accumulate(other.values())?;
                Ok(Self::Owned(owned))
            }
        }
    }

    /// `sum` plus the gradient of what `edge` read, which is not empty.
    pub fn plus(sum: Option<Self>, edge: &Edge, gradient: Array) -> Result<Self> {
        let meta = edge.output_ref.meta();
        // A real input cannot move along the imaginary axis.
        let gradient = match gradient.dtype().is_complex() && !edge.dtype().is_complex() {
            true => gradient.real()?,
            false => gradient,
        };
        let gradient = match edge.view.is_none() && gradient.shape() == &meta.layout.shape[..] {
            true => gradient,
            false => unbroadcast(gradient.into_dense()?, &edge.layout().shape)?,
        };
        let Some(view) = &edge.view else {
            return Self::plus_whole(sum, Self::Shared(gradient.into_dtype(meta.dtype)?));
        };
        let mut view = (**view).clone();
        for (extent, &stride) in view.shape.iter_mut().zip(&view.strides) {
            *extent = if stride == 0 { 1 } else { *extent };
        }
        let gradient = unbroadcast(gradient, &view.shape)?.into_dtype(edge.dtype())?;
        if view.size() == meta.layout.size() && meta.layout.is_dense() && !edge.reads_parts {
            let whole = in_memory_order(&gradient, &view).reshape(&meta.layout.shape)?;
            return Self::plus_whole(sum, Self::Shared(whole));
        }
        let owned = Self::into_owned(sum, meta)?;
        owned.part(&view, edge.dtype()).accumulate(&gradient)?;
        Ok(Self::Owned(owned))
    }
}

/// Sums a gradient over the axes along which `shape` was broadcast to it.
fn unbroadcast(gradient: Array, shape: &[usize]) -> Result<Array> {
    if gradient.shape() == shape {
        return Ok(gradient);
    }
    let axes = broadcast_axes(shape, gradient.shape());
    match axes.is_empty() {
        true => gradient.reshape(shape),
        false => gradient.sum_keeping_axes(axes)?.reshape(shape),
    }
}

/// The view of `gradient` that undoes the permutation and the flips of `view`.
fn in_memory_order(gradient: &Array, view: &Layout) -> Array {
    let mut layout = gradient.layout().clone();
    for (axis, (extent, _)) in view
        .axes()
        .enumerate()
        .filter(|(_, (_, stride))| *stride < 0)
    {
        layout.narrow(axis, extent - 1, extent, -1);
    }
    let mut order: Dims<usize> = (0..view.shape.len()).collect();
    order.sort_by_key(|&axis| std::cmp::Reverse(view.strides[axis].abs()));
    gradient.view(layout.permuted(&order))
}
