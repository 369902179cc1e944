//! Reading and writing at positions that other arrays hold.

use ndweave_kernel::{IndexMode, IndexedAxis, Primitive};
use ndweave_layout::{
    DType, Dims, Layout, Result, Shape, Tuple, checked_size, ensure, resolve_axis, rules,
};

use super::{Operand, run_primitive};
use crate::array::operator;
use crate::formula::{Arg, Types};
use crate::{Array, formulas};

formulas! {
    INDEX = "index", Float, |x| x.is_nan().select(x.constant(f64::NEG_INFINITY), x);
}

/// The values as `int64` indices. Floats are truncated, and NaN is out of every range.
pub fn as_indices(values: &Array) -> Result<Array> {
    if !values.dtype().is_float() {
        return values.in_dtype(DType::I64);
    }
    INDEX
        .typed(
            &[Arg::Array(values)],
            Types::all(values.dtype()).giving(DType::I64),
        )
        .evaluate()
}

/// Elements of an array, some of whose coordinates come from arrays of indices.
pub struct Selection {
    whole: Array,
    /// The array at position 0 of the indexed axes, in the shape of the result.
    base: Array,
    axes: Dims<IndexedAxis>,
    /// `int64`, in the shape of the result.
    indices: Vec<Array>,
}

impl Selection {
    /// `layout` is a view of `array`.
    /// Each pick is an axis of `layout`, its number for messages, and its indices. The indices
    /// broadcast together, and their axes replace the picked ones, starting at axis `place`.
    pub(crate) fn new(
        array: &Array,
        mut layout: Layout,
        picks: &[(usize, usize, Array)],
        place: usize,
    ) -> Result<Self> {
        let mut block = Shape::new();
        for (.., indices) in picks {
            indices.check_usable("index")?;
            block = rules::broadcast(&block, indices.shape())?;
        }
        let describe = |&(at, axis, _): &(usize, usize, Array)| IndexedAxis {
            axis,
            extent: layout.shape[at],
            stride: layout.strides[at],
        };
        let axes = picks.iter().map(describe).collect();
        for axis in (0..layout.shape.len())
            .rev()
            .filter(|&axis| picks.iter().any(|pick| pick.0 == axis))
        {
            layout.select(axis, 0);
        }
        let after = layout.shape.len() - place;
        block
            .iter()
            .rev()
            .for_each(|&extent| layout.insert_axis(place, extent));
        checked_size(&layout.shape)?;
        let spread = |(.., indices): &(usize, usize, Array)| {
            let mut shape = indices.layout.shape.clone();
            shape.resize(indices.ndim() + after, 1);
            as_indices(indices)?
                .reshape(&shape)?
                .broadcast_to(&layout.shape)
        };
        let indices = picks.iter().map(spread).collect::<Result<_>>()?;
        Ok(Self {
            whole: array.clone(),
            base: array.view(layout),
            axes,
            indices,
        })
    }

    /// The elements whose leading coordinates the `indices` give, one array for each axis.
    pub fn leading(array: &Array, indices: Vec<Array>) -> Result<Self> {
        let count = indices.len();
        ensure!(
            count <= array.ndim(),
            Shape,
            "{count} coordinates are too many for the shape {}",
            Tuple(array.shape())
        );
        let picks: Vec<_> = indices
            .into_iter()
            .enumerate()
            .map(|(axis, indices)| (axis, axis, indices))
            .collect();
        Self::new(array, array.layout.clone(), &picks, 0)
    }

    /// The elements of NumPy's `take_along_axis`.
    pub fn along(array: &Array, indices: &Array, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, array.ndim())?;
        let shape = rules::along(array.shape(), indices.shape(), axis)?;
        let mut first = array.layout.clone();
        first.shape[axis] = 1;
        Ok(Self {
            whole: array.clone(),
            base: array.view(first.broadcast_to(&shape)?),
            axes: [IndexedAxis {
                axis,
                extent: array.shape()[axis],
                stride: array.strides()[axis],
            }]
            .into_iter()
            .collect(),
            indices: vec![as_indices(indices)?.broadcast_to(&shape)?],
        })
    }

    fn run(
        &self,
        name: &'static str,
        primitive: Primitive,
        from: &Array,
        to: &Array,
    ) -> Result<()> {
        for IndexedAxis { axis, extent, .. } in &self.axes {
            ensure!(
                *extent > 0 || to.size() == 0,
                Index,
                "no index is in range for axis {axis}, which has length 0"
            );
        }
        let inputs: Vec<_> = [from].into_iter().chain(&self.indices).collect();
        run_primitive(
            name,
            primitive,
            &inputs,
            &[to],
            to.size().saturating_mul(16),
        )
    }

    /// Reads the selected elements.
    pub fn gather(self, name: &'static str, mode: IndexMode) -> Result<Array> {
        let result = self.base.new_result(self.base.shape(), self.base.dtype())?;
        let primitive = Primitive::Gather {
            axes: self.axes.clone(),
            mode,
        };
        self.run(name, primitive, &self.base, &result)?;
        Ok(result)
    }

    /// Writes the selected elements.
    pub fn scatter(mut self, name: &'static str, value: Arg<'_>, mode: IndexMode) -> Result<()> {
        let array = &self.whole;
        array.check_writable()?;
        let value = match value {
            Arg::Array(value) if value.dtype() == array.dtype() && !value.overlaps(array) => {
                value.clone()
            }
            _ => {
                let converted =
                    array.new_result(value.array().map_or(&[], Array::shape), array.dtype())?;
                converted.assign_arg(value)?;
                converted
            }
        };
        let value = value
            .without_leading_units(self.base.ndim())
            .unwrap_or(value);
        for indices in self
            .indices
            .iter_mut()
            .filter(|indices| indices.overlaps(array))
        {
            *indices = indices.copy()?;
        }
        let primitive = Primitive::Scatter {
            axes: self.axes.clone(),
            mode,
        };
        self.run(
            name,
            primitive,
            &value.broadcast_to(self.base.shape())?,
            &self.base,
        )
    }
}

impl Array {
    /// The slices at `indices` along an axis, which the axes of `indices` replace. Indices that are
    /// floats are truncated.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let (a, indices) = (Array::from_slice(&[10, 20, 30], &[3])?, Array::from_slice(&[2, 4], &[2])?);
    /// assert_eq!(a.take(&indices, 0, IndexMode::Wrap)?.to_vec::<i32>()?, [30, 20]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn take(&self, indices: &Self, axis: isize, mode: IndexMode) -> Result<Self> {
        operator("take", &[self, indices], || {
            let axis = resolve_axis(axis, self.ndim())?;
            Selection::new(
                self,
                self.layout.clone(),
                &[(axis, axis, indices.clone())],
                axis,
            )?
            .gather("take", mode)
        })
    }

    /// For each element of `indices`, the element at that position along `axis` and at the same
    /// position along the others.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1, 2, 3, 4], &[2, 2])?;
    /// let columns = Array::from_slice(&[1, 0], &[2, 1])?;
    /// assert_eq!(a.take_along_axis(&columns, 1, IndexMode::Checked)?.to_vec::<i32>()?, [2, 3]);
    /// a.put_along_axis(&columns, 0, 1)?;
    /// assert_eq!(a.to_vec::<i32>()?, [1, 0, 0, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn take_along_axis(&self, indices: &Self, axis: isize, mode: IndexMode) -> Result<Self> {
        const NAME: &str = "take_along_axis";
        operator(NAME, &[self, indices], || {
            Selection::along(self, indices, axis)?.gather(NAME, mode)
        })
    }

    /// Writes the elements that [`Array::take_along_axis`] reads.
    pub fn put_along_axis<'a>(
        &self,
        indices: &Self,
        value: impl Into<Operand<'a>>,
        axis: isize,
    ) -> Result<()> {
        const NAME: &str = "put_along_axis";
        operator(NAME, &[self, indices], || {
            Selection::along(self, indices, axis)?.scatter(
                NAME,
                value.into().arg(),
                IndexMode::Checked,
            )
        })
    }

    /// The row-major positions of the elements that are not zero, as `int64`. The call waits for
    /// the array, since the length of the result depends on its values.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::eye(2, 2, 0, DType::F32)?.flat_nonzero()?.to_vec::<i64>()?, [0, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn flat_nonzero(&self) -> Result<Self> {
        self.check_usable("nonzero")?;
        // A private copy, which no other thread can change between the count and the search.
        let mask = self.astype(DType::Bool)?;
        let count = mask.count_nonzero(..)?.item::<i64>()?;
        let positions = self.new_result(&[count as usize], DType::I64)?;
        run_primitive(
            "nonzero",
            Primitive::Nonzero,
            &[&mask],
            &[&positions],
            mask.size().saturating_mul(8),
        )?;
        Ok(positions)
    }
}
