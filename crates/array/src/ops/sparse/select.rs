//! Slices, rows, transposes and concatenation of sparse arrays.

use ndweave_kernel::IndexMode;
use ndweave_layout::{Result, Shape, Slice, Storage, Tuple, ensure, resolve_axis, rules};

use super::indices::{differences, locate, numbers, offsets, pick, resolve, search};
use super::pattern::Pattern;
use super::{Stored, fall_back, on_parts, operator};
use crate::ops::gather::Selection;
use crate::{Array, Index, Order, tape};

impl Stored {
    fn starts(&self) -> &Array {
        self.pattern.starts.as_ref().expect("the matrix is csr")
    }

    /// The rows of a csr matrix at these positions.
    pub(super) fn csr_rows(&self, positions: &Array) -> Result<Self> {
        let shape = [positions.size(), self.pattern.shape[1]];
        let from = pick(self.starts(), positions)?;
        let starts = offsets(&pick(self.starts(), &positions.add(1)?)?.sub(&from)?)?;
        let entries = numbers(starts.at(-1)?.item::<i64>()? as usize)?;
        let rows = search(&starts.slice(1..)?, &entries.add(1)?)?;
        let sources = pick(&from.sub(starts.slice(Slice::from(..-1))?)?, &rows)?.add(entries)?;
        let pattern = Pattern::new(&shape, Some(starts), pick(&self.pattern.indices, &sources)?);
        Ok(Self::new(pattern, pick(&self.values, &sources)?))
    }

    /// The number of values in each row of a csr matrix.
    pub(super) fn row_lengths(&self) -> Result<Array> {
        differences(self.starts())
    }

    pub(super) fn csr_slice(&self, range: Slice) -> Result<Self> {
        let (first, length) = range.resolve(self.pattern.shape[0])?;
        if range.step != 1 || length == 0 {
            return self.csr_rows(&numbers(length)?.mul(range.step)?.add(first)?);
        }
        let starts = self.starts().slice(first..first + length + 1)?;
        let (start, end) = (starts.at(0)?.item::<i64>()?, starts.at(-1)?.item::<i64>()?);
        // Copies, so that a few rows do not keep a large matrix alive.
        let part = |array: &Array| array.slice(start..end)?.copy();
        let shape = [length, self.pattern.shape[1]];
        let pattern = Pattern::new(
            &shape,
            Some(starts.sub(start)?),
            part(&self.pattern.indices)?,
        );
        Ok(Self::new(pattern, part(&self.values)?))
    }

    /// Slices the axis that `indices` are along.
    fn slice_indices(&self, axis: usize, range: Slice) -> Result<Self> {
        let (first, length) = range.resolve(self.pattern.shape[axis])?;
        let mut shape = self.pattern.shape.clone();
        shape[axis] = length;
        let step = if length > 1 { range.step } else { 1 };
        let place = |stored: &Self| stored.pattern.indices.sub(first)?.mul(step.signum());
        let distances = place(self)?;
        let is_inside = distances.ge(0)?
            & distances.lt(length as i64 * step.abs())?
            & distances.rem(step.abs())?.eq(0)?;
        let kept = self.only(&is_inside.flat_nonzero()?)?;
        let pattern = kept
            .pattern
            .renumbered(&shape, place(&kept)?.floor_divide(step.abs())?);
        match step > 0 {
            true => Ok(Self::new(pattern, kept.values)),
            false => Self::summed(&shape, pattern.storage(), &pattern.keys()?, &kept.values),
        }
    }

    fn slice(self, axis: usize, range: Slice) -> Result<Self> {
        let extent = self.pattern.shape[axis];
        if range.step == 1 && range.resolve(extent)?.1 == extent {
            return Ok(self);
        }
        match (self.pattern.storage(), axis) {
            (Storage::Csr, 0) => self.csr_slice(range),
            (Storage::Csr, _) | (_, 0) => self.slice_indices(axis, range),
            _ => {
                let values =
                    super::indices::contiguous(&self.values.slice_axis(axis as isize, range)?)?;
                let shape = [&self.pattern.shape[..1], &values.shape()[1..]].concat();
                Ok(Self::new(
                    self.pattern
                        .renumbered(&shape, self.pattern.indices.clone()),
                    values,
                ))
            }
        }
    }

    /// The transpose of a matrix, as csr.
    pub(super) fn transposed(&self) -> Result<Self> {
        let Pattern { shape, indices, .. } = &*self.pattern;
        let (rows, count) = (numbers(shape[1] + 1)?, indices.size());
        let (starts, columns, values) = if self.pattern.storage() == Storage::Csr {
            let order = indices.argsort(0, Order::Ascending)?;
            let starts = search(&pick(indices, &order)?, &rows)?;
            (
                starts,
                pick(&self.pattern.rows()?, &order)?,
                pick(&self.values, &order)?,
            )
        } else {
            let values = self.values.transpose().reshape(&[count * shape[1]])?;
            (rows.mul(count)?, indices.tile(&[shape[1]])?, values)
        };
        Ok(Self::new(
            Pattern::new(&[shape[1], shape[0]], Some(starts), columns),
            values,
        ))
    }

    /// The rows of a row-sparse array at these positions, as a dense array.
    pub(super) fn dense_rows(&self, positions: &Array) -> Result<Array> {
        let Self { pattern, values } = self;
        if pattern.len() == pattern.shape[0] {
            return pick(values, positions);
        } else if pattern.len() == 0 {
            return Array::zeros(
                &[positions.shape(), &pattern.shape[1..]].concat(),
                values.dtype(),
            );
        }
        let (slots, is_there) = locate(&pattern.indices, positions)?;
        let mut upright = Shape::from_slice(positions.shape());
        upright.resize(values.ndim(), 1);
        is_there
            .reshape(&upright)?
            .select(pick(values, &slots)?, Array::zeros(&[], values.dtype())?)
    }

    /// Arrays of one storage type, one below another.
    pub(super) fn stacked(all: &[Self], shape: &[usize]) -> Result<Self> {
        let (mut starts, mut indices, mut rows, mut entries) = (Vec::new(), Vec::new(), 0, 0);
        for Self { pattern, .. } in all {
            match &pattern.starts {
                Some(own) => {
                    starts.push(own.slice(usize::from(!starts.is_empty())..)?.add(entries)?);
                    indices.push(pattern.indices.clone());
                }
                None => indices.push(pattern.indices.add(rows)?),
            }
            (rows, entries) = (rows + pattern.shape[0], entries + pattern.len());
        }
        let starts = (!starts.is_empty()).then(|| Array::concatenate(&starts, 0));
        let pattern = Pattern::new(shape, starts.transpose()?, Array::concatenate(&indices, 0)?);
        let values: Vec<_> = all.iter().map(|stored| &stored.values).collect();
        Ok(Self::new(pattern, Array::concatenate(&values, 0)?))
    }
}

/// A copy of a sparse array's ranges along its leading axes, in the same storage type.
pub fn slice(array: &Array, ranges: &[Slice]) -> Result<Array> {
    operator("slice", &[array], || {
        let (count, shape) = (ranges.len(), Tuple(array.shape()));
        ensure!(
            count <= array.ndim(),
            Index,
            "{count} indices are too many for the shape {shape}"
        );
        let forward = || {
            let mut axes = ranges.iter().enumerate();
            let sliced =
                axes.try_fold(array.stored()?, |it, (axis, &range)| it.slice(axis, range))?;
            sliced.into_array()
        };
        let index: Vec<_> = ranges.iter().copied().map(Index::Slice).collect();
        tape::record_op(
            || SparseSlice {
                ranges: ranges.into(),
            },
            "slice",
            &[array],
            || on_parts(array, forward),
            |entry, _| {
                entry.gradients(&[], move |pass, _| {
                    let output_grad = pass.output_grad().clone();
                    pass.add_in_place(0, |gradient| {
                        gradient.index(&index)?.add_assign(&output_grad)
                    })
                });
            },
        )
    })
}

/// [`Array::transpose`]. That of a matrix is csr.
pub(crate) fn transpose(array: &Array) -> Result<Array> {
    operator("transpose", &[array], || match array.ndim() {
        1 => array.copy(),
        2 => {
            let forward = || on_parts(array, || array.stored()?.transposed()?.into_array());
            let label = || SparseTranspose {};
            tape::record_op(label, "transpose", &[array], forward, |entry, _| {
                entry.gradient(0, [], |output_grad, []| Ok(output_grad.transpose()));
            })
        }
        _ => Ok(fall_back("transpose", array)?.transpose()),
    })
}

/// [`Array::concatenate`] without its gradient. Arrays of one storage type keep it along axis 0.
pub(crate) fn concatenate(arrays: &[&Array], axis: isize) -> Result<Array> {
    operator("concatenate", arrays, || {
        let first = arrays[0];
        let is_alike = |array: &&Array| array.storage() == first.storage();
        if resolve_axis(axis, first.ndim())? > 0 || !arrays.iter().all(is_alike) {
            let dense = arrays.iter().map(|array| fall_back("concatenate", array));
            return Array::concatenate(&dense.collect::<Result<Vec<_>>>()?, axis);
        }
        let mut others = arrays[1..].iter();
        let shape = others.try_fold(Shape::from_slice(first.shape()), |shape, next| {
            rules::joined(&shape, next.shape(), 0)
        })?;
        let all = arrays
            .iter()
            .map(|array| array.stored())
            .collect::<Result<Vec<_>>>()?;
        on_parts(first, || Stored::stacked(&all, &shape)?.into_array())
    })
}

/// [`Array::take`] along the first axis of any array, with a row-sparse gradient. A vector of
/// indices takes a csr matrix from a csr matrix, and any other result is dense.
pub(crate) fn take(
    name: &'static str,
    array: &Array,
    indices: &Array,
    mode: IndexMode,
) -> Result<Array> {
    let extent = array.shape()[resolve_axis(0, array.ndim())?];
    let positions = on_parts(array, || resolve(indices, extent, mode))?;
    let shape = [indices.shape(), &array.shape()[1..]].concat();
    let forward = || match array.storage() {
        Storage::Csr if indices.ndim() == 1 => array.stored()?.csr_rows(&positions)?.into_array(),
        Storage::Csr => array
            .stored()?
            .csr_rows(&positions)?
            .into_array()?
            .to_storage(Storage::Dense)?
            .reshape(&shape),
        Storage::RowSparse => array.stored()?.dense_rows(&positions)?.reshape(&shape),
        _ => pick(array, &positions)?.reshape(&shape),
    };
    let whole = Shape::from_slice(array.shape());
    tape::record_op(
        || TakeRows { mode },
        name,
        &[array, indices],
        || on_parts(array, forward),
        |entry, _| {
            entry.gradients(&[&positions], move |pass, saved| {
                let output_grad = pass
                    .output_grad()
                    .reshape(&[saved[0].shape(), &whole[1..]].concat())?;
                if tape::is_recording() {
                    let add = |gradient: &Array| {
                        Selection::leading(gradient, saved.to_vec())?.add(
                            name,
                            &output_grad,
                            IndexMode::Clip,
                        )
                    };
                    return pass.add_in_place(0, add);
                }
                let rows = on_parts(&output_grad, || {
                    Stored::summed(&whole, Storage::RowSparse, &saved[0], &output_grad)
                })?;
                pass.add_grad(0, rows.into_array()?)
            });
        },
    )
}

tape::struct_parameters!(Slice { start, stop, step });

tape::operations! {
    /// Ranges of the leading axes, which keep sparse storage.
    SparseSlice = "sparse_slice" { ranges: Vec<Slice> } => |[x]| match x.is_sparse() {
        true => slice(x, &ranges),
        false => x.index(&Vec::from_iter(ranges.into_iter().map(Index::Slice)))?.copy(),
    };
    /// The transpose, which keeps sparse storage.
    SparseTranspose = "sparse_transpose" {} => |[x]| x.transpose().copy();
    /// See [`take`].
    TakeRows = "take_rows" { mode: IndexMode }
        => |[x, indices]| operator("take", &[x], || indices.check_usable("take").and_then(|()| take("take", x, indices, mode)));
}
