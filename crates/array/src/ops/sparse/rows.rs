//! Work on a few rows of a large array: embeddings, and the updates that follow their gradients.

use std::sync::Arc;

use ndweave_kernel::IndexMode;
use ndweave_layout::{AxisSet, Result, Storage, ensure, rules};

use super::indices::{Distinct, contiguous, locate, numbers, pick, resolve};
use super::pattern::{Pattern, Places};
use super::{Stored, on_parts, operator, take};
use crate::{Array, Axes, tape};

/// Bytes. Fewer are copied to make room for a new row in no time.
const CHEAP_TO_COPY: usize = 1 << 20;
/// A larger array gets all its rows at once, unless that makes it more than this much larger.
const MOST_GROWTH: usize = 4096;

/// The rows that a row-sparse array stores, as a way into other arrays of its shape.
pub struct Rows(Stored);

impl Rows {
    /// Those of a row-sparse array.
    pub fn of(array: &Array) -> Result<Self> {
        let storage = array.storage();
        ensure!(
            storage == Storage::RowSparse,
            Value,
            "the array must be row_sparse, not {storage}"
        );
        array.stored().map(Self)
    }

    /// A dense copy of these rows of `array`.
    pub fn read(&self, array: &Array) -> Result<Array> {
        on_parts(array, || {
            match array.is_sparse() && Arc::ptr_eq(&array.unchecked()?.pattern, &self.0.pattern) {
                true => array.stored_values(),
                false => rows_at(array, &self.0.pattern.indices),
            }
        })
    }

    /// Overwrites these rows of a dense or row-sparse array, in a time that follows their number.
    pub fn write(&self, array: &Array, rows: &Array) -> Result<()> {
        let positions = &self.0.pattern.indices;
        on_parts(array, || {
            if !array.is_sparse() {
                return Places(vec![positions.clone()]).write(array, rows);
            }
            Self::of(array)?;
            array
                .sparse_contents()?
                .update(|| self.written(array, rows))
        })
    }

    /// The parts of a row-sparse array, with these rows overwritten: in place, if they are its alone.
    fn written(&self, array: &Array, rows: &Array) -> Result<Stored> {
        let (positions, extent) = (&self.0.pattern.indices, array.shape()[0]);
        let pattern = array.unchecked()?.pattern;
        let lacks_rows = pattern.len() < extent
            && !locate(&pattern.indices, positions)?
                .1
                .all(..)?
                .item::<bool>()?;
        // After that wait, during which another thread may have copied or changed the array.
        let (mut stored, is_shared) = {
            let stored = array.sparse_contents()?.lock();
            let is_shared = !stored.values.is_only_handle();
            (stored.clone(), is_shared)
        };
        let is_replaced = lacks_rows || !Arc::ptr_eq(&pattern, &stored.pattern);
        if is_replaced {
            stored = self.make_room(stored)?;
        } else if is_shared {
            stored.values = stored.values.copy()?;
        }
        let slots = match stored.pattern.len() == extent {
            true => positions.clone(),
            false => locate(&stored.pattern.indices, positions)?.0,
        };
        Places(vec![slots]).write(&stored.values, rows)?;
        if is_replaced || is_shared {
            // A write in place leaves the old values if it fails, and a replacement would not.
            stored.values.wait_to_read()?;
        }
        Ok(stored)
    }

    fn make_room(&self, stored: Stored) -> Result<Stored> {
        let (shape, count) = (stored.pattern.shape.clone(), stored.pattern.len());
        if stored.values.nbytes() < CHEAP_TO_COPY || shape[0] / count > MOST_GROWTH {
            let more = self
                .0
                .pattern
                .renumbered(&shape, self.0.pattern.indices.clone());
            let zeros = Array::empty(&more.values_shape(), stored.values.dtype())?;
            return Ok(Stored::united(&[stored, Stored::new(more, zeros)])?.swap_remove(0));
        }
        let dense = stored.into_array()?.to_storage(Storage::Dense)?;
        Ok(Stored::new(
            Pattern::new(&shape, None, numbers(shape[0])?),
            dense,
        ))
    }
}

fn rows_at(array: &Array, positions: &Array) -> Result<Array> {
    contiguous(&match array.storage() {
        Storage::Csr => array
            .stored()?
            .csr_rows(positions)?
            .into_array()?
            .to_storage(Storage::Dense)?,
        Storage::RowSparse => array.stored()?.dense_rows(positions)?,
        _ => pick(array, positions)?,
    })
}

/// The sums of the squares, with a gradient that is as sparse as the array. A row-sparse array
/// gives a row-sparse result if its first axis and the rank stay.
pub fn sum_of_squares(array: &Array, set: AxisSet, keepdims: bool) -> Result<Array> {
    operator("square_sum", &[array], || {
        let axes = Axes::from(&set.iter().map(|axis| axis as isize).collect::<Vec<_>>()[..]);
        let axes = if keepdims { axes.keepdims() } else { axes };
        let forward = || {
            if array.storage() != Storage::RowSparse || set.contains(0) || !keepdims {
                return array.square()?.sum(axes.clone());
            }
            let Stored { pattern, values } = array.stored()?;
            let sums = values.square()?.sum(axes.clone())?;
            let shape = [&pattern.shape[..1], &sums.shape()[1..]].concat();
            Stored::new(pattern.renumbered(&shape, pattern.indices.clone()), sums).into_array()
        };
        let upright = rules::reduced(array.shape(), set, true);
        tape::record("square_sum", &[array], forward, |entry, _| {
            entry.gradient(0, [array], move |output_grad, [x]| {
                x.mul(output_grad.reshape(&upright)?)?.mul(2)
            });
        })
    })
}

impl Array {
    /// The rows at `indices`, as [`Array::take`] gives them, but with a row-sparse gradient. If this
    /// is a variable whose gradient is row-sparse too, a backward pass never touches another row.
    ///
    /// ```
    /// # use ndweave_array::{*, autograd::*};
    /// let table = Array::ones(&[1000, 2], DType::F32)?;
    /// table.mark_variable(&Array::zeros_in(&[1000, 2], DType::F32, Storage::RowSparse)?, GradReq::Write)?;
    /// let words = Array::from_slice(&[7, 3, 7], &[3])?;
    /// record(|| table.embed(&words, IndexMode::Checked))?.backward()?;
    /// let gradient = table.grad().unwrap();
    /// assert_eq!(gradient.indices()?.to_vec::<i64>()?, [3, 7]);
    ///
    /// table.sub_assign(gradient * 0.25)?;
    /// assert_eq!(table.at(7)?.to_vec::<f32>()?, [0.5, 0.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn embed(&self, indices: &Self, mode: IndexMode) -> Result<Self> {
        operator("embed", &[self], || {
            indices.check_usable("embed")?;
            take("embed", self, indices, mode)?.into_storage(Storage::Dense)
        })
    }

    /// A row-sparse array that stores the rows at `indices`, and no others.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::ones(&[3, 1], DType::I32)?.to_storage(Storage::RowSparse)?;
    /// assert_eq!(a.retain(&Array::from_slice(&[2, 0], &[2])?)?.to_vec::<i32>()?, [1, 0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn retain(&self, indices: &Self) -> Result<Self> {
        let forward = || {
            indices.check_usable("retain")?;
            super::create::check_shape(self.shape(), Storage::RowSparse)?;
            let extent = self.shape()[0];
            let kept = Distinct::of(&resolve(indices, extent, IndexMode::Checked)?, extent)?.keys;
            let rows = rows_at(self, &kept)?;
            Stored::new(Pattern::new(self.shape(), None, kept), rows).into_array()
        };
        operator("retain", &[self], || {
            tape::record_op(
                || Retain {},
                "retain",
                &[self, indices],
                || on_parts(self, forward),
                |entry, _| {
                    entry.gradient(0, [indices], |output_grad, [indices]| {
                        output_grad.retain(indices)
                    });
                },
            )
        })
    }
}

tape::operations! {
    /// See [`Array::retain`].
    Retain = "retain" {} => |[x, indices]| x.retain(indices);
}
