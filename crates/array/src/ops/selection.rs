//! The elements that arrays of indices select: reading them, writing them, and the gradients of both.

use ndweave_kernel::{IndexMode, IndexedAxis, Primitive};
use ndweave_layout::{
    DType, Dims, Layout, Result, Shape, Tuple, checked_size, ensure, error, resolve_axis, rules,
};

use super::run_primitive;
use crate::formula::{Arg, Types};
use crate::{Array, formulas, tape, with_device};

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

/// How a selection finds its elements, in any array of its source's shape.
#[derive(Clone)]
struct Pattern {
    /// The shape of the result.
    shape: Shape,
    /// For each axis of the result, the axis of the source that moves with it.
    follows: Dims<Option<usize>>,
    /// The axes of the source that indices move, each with its number for messages.
    picked: Dims<(usize, usize)>,
}

/// Elements of an array, some of whose coordinates come from arrays of indices.
pub struct Selection {
    source: Array,
    pattern: Pattern,
    /// `int64`, in the shape of the result.
    indices: Vec<Array>,
}

impl Pattern {
    fn within(&self, source: &Array, indices: &[Array]) -> Selection {
        Selection {
            source: source.clone(),
            pattern: self.clone(),
            indices: indices.to_vec(),
        }
    }
}

impl Selection {
    /// Each pick is an axis of `source`, its number for messages, and its indices. The indices
    /// broadcast together, and their axes replace the picked ones, starting at axis `place`.
    pub(crate) fn new(
        source: Array,
        picks: &[(usize, usize, Array)],
        place: usize,
    ) -> Result<Self> {
        let mut block = Shape::new();
        for (.., indices) in picks {
            indices.check_usable("index")?;
            block = rules::broadcast(&block, indices.shape()).map_err(|_| {
                let (earlier, this) = (Tuple(&block), Tuple(indices.shape()));
                error!(
                    Index,
                    "indices of the shapes {earlier} and {this} do not broadcast together"
                )
            })?;
        }
        let others = (0..source.ndim()).filter(|&axis| picks.iter().all(|pick| pick.0 != axis));
        let (mut shape, mut follows): (Shape, Dims<_>) = others
            .map(|axis| (source.shape()[axis], Some(axis)))
            .unzip();
        let after = shape.len() - place;
        shape.insert_from_slice(place, &block);
        follows.insert_many(place, block.iter().map(|_| None));
        checked_size(&shape)?;
        let spread = |(.., indices): &(usize, usize, Array)| {
            let mut padded = indices.layout().shape.clone();
            padded.resize(indices.ndim() + after, 1);
            as_indices(indices)?.reshape(&padded)?.broadcast_to(&shape)
        };
        let indices = picks.iter().map(spread).collect::<Result<_>>()?;
        let picked = picks.iter().map(|&(at, axis, _)| (at, axis)).collect();
        Ok(Self {
            source,
            pattern: Pattern {
                shape,
                follows,
                picked,
            },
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
        Self::new(array.clone(), &picks, 0)
    }

    /// The elements of NumPy's `take_along_axis`.
    pub fn along(array: &Array, indices: &Array, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, array.ndim())?;
        let shape = rules::along(array.shape(), indices.shape(), axis)?;
        let follows = (0..shape.len())
            .map(|at| (at != axis && array.shape()[at] != 1).then_some(at))
            .collect();
        let indices = vec![as_indices(indices)?.broadcast_to(&shape)?];
        let picked = [(axis, axis)][..].into();
        Ok(Self {
            source: array.clone(),
            pattern: Pattern {
                shape,
                follows,
                picked,
            },
            indices,
        })
    }

    /// The source at position 0 of the picked axes, in the shape of the result, and those axes.
    fn base(&self) -> Result<(Array, Dims<IndexedAxis>)> {
        let (
            Pattern {
                shape,
                follows,
                picked,
            },
            source,
        ) = (&self.pattern, &self.source);
        let describe = |&(at, axis): &(usize, usize)| {
            let (extent, stride) = (source.shape()[at], source.strides()[at]);
            ensure!(
                extent > 0 || shape.contains(&0),
                Index,
                "no index is in range for axis {axis}, which has length 0"
            );
            Ok(IndexedAxis {
                axis,
                extent,
                stride,
            })
        };
        let strides = follows
            .iter()
            .map(|axis| axis.map_or(0, |axis| source.strides()[axis]))
            .collect();
        let layout = Layout {
            offset: source.layout().offset,
            shape: shape.clone(),
            strides,
        };
        Ok((
            source.view(layout),
            picked.iter().map(describe).collect::<Result<_>>()?,
        ))
    }

    fn run(
        &self,
        name: &'static str,
        primitive: Primitive,
        from: &Array,
        to: &Array,
    ) -> Result<()> {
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
        let forward = || {
            let (base, axes) = self.base()?;
            let result = base.new_result(base.shape(), base.dtype())?;
            self.run(name, Primitive::Gather { axes, mode }, &base, &result)?;
            Ok(result)
        };
        let inputs: Vec<_> = [&self.source].into_iter().chain(&self.indices).collect();
        tape::record(name, &inputs, forward, |entry, _| {
            if entry.wants(0) {
                let pattern = self.pattern.clone();
                entry.gradients(&inputs[1..], move |pass, indices| {
                    let seed = pass.seed().clone();
                    pass.add_in_place(0, |gradient| {
                        pattern.within(gradient, indices).add(name, &seed, mode)
                    })
                });
            }
        })
    }

    /// Writes the selected elements.
    pub fn scatter(self, name: &'static str, value: Arg<'_>, mode: IndexMode) -> Result<()> {
        self.write(name, value, mode, false)
    }

    /// Adds to the selected elements, as often as each is selected.
    pub fn add(self, name: &'static str, value: &Array, mode: IndexMode) -> Result<()> {
        if matches!(self.source.dtype(), DType::F32 | DType::F64) {
            return self.write(name, Arg::Array(value), mode, true);
        }
        let select = |array: &Array| self.pattern.within(array, &self.indices);
        if rules::size(&self.pattern.shape) > self.source.size() / 8 {
            let sums = self.source.astype(DType::F64)?;
            select(&sums).write(name, Arg::Array(value), mode, true)?;
            return self.source.assign(sums);
        }
        // Only the few selected elements are widened. The rest of `sums` is never touched.
        let sums = self.source.new_result(self.source.shape(), DType::F64)?;
        let before = select(&self.source).gather(name, mode)?;
        select(&sums).scatter(name, Arg::Array(&before), mode)?;
        select(&sums).write(name, Arg::Array(value), mode, true)?;
        let after = select(&sums).gather(name, mode)?;
        select(&self.source).scatter(name, Arg::Array(&after), mode)
    }

    fn write(
        mut self,
        name: &'static str,
        value: Arg<'_>,
        mode: IndexMode,
        adds: bool,
    ) -> Result<()> {
        let target = &self.source;
        target.prepare_to_write()?;
        let value = match value {
            Arg::Array(value)
                if value.dtype() == target.dtype()
                    && !value.overlaps(target)
                    && !value.is_sparse() =>
            {
                value.clone().beside(target)?
            }
            _ => {
                let converted =
                    target.new_result(value.array().map_or(&[], Array::shape), target.dtype())?;
                converted.assign_arg(value)?;
                converted
            }
        };
        let value = value
            .without_leading_units(self.pattern.shape.len())
            .unwrap_or(value);
        // The tape keeps the indices, and a buffer whose history kept that buffer would never go.
        for indices in self
            .indices
            .iter_mut()
            .filter(|indices| indices.overlaps(target) || indices.shares_buffer(target))
        {
            *indices = indices.copy()?;
        }
        let write = || {
            let (base, axes) = self.base()?;
            let primitive = if adds {
                Primitive::ScatterAdd { axes, mode }
            } else {
                Primitive::Scatter { axes, mode }
            };
            self.run(name, primitive, &value.broadcast_to(base.shape())?, &base)
        };
        let undo = Scattered {
            name,
            pattern: self.pattern.clone(),
            mode,
            adds,
        };
        tape::record_update(
            target,
            &value,
            &self.indices.iter().collect::<Vec<_>>(),
            undo,
            write,
        )
    }
}

struct Scattered {
    name: &'static str,
    pattern: Pattern,
    mode: IndexMode,
    adds: bool,
}

impl tape::Undo for Scattered {
    fn read(&self, gradient: &Array, indices: &[Array]) -> Result<Array> {
        let Self {
            name,
            ref pattern,
            mode,
            adds,
        } = *self;
        let gathered = pattern.within(gradient, indices).gather(name, mode)?;
        if adds {
            return Ok(gathered);
        }
        // Of several writes to one element only the last counts. Writing their numbers finds it.
        let numbers = with_device(gradient.device(), || {
            Array::arange(0, gathered.size(), 1, DType::I64)
        })?;
        let (numbers, last) = (
            numbers.reshape(&pattern.shape)?,
            gradient.new_result(gradient.shape(), DType::I64)?,
        );
        pattern
            .within(&last, indices)
            .scatter(name, Arg::Array(&numbers), mode)?;
        pattern
            .within(&last, indices)
            .gather(name, mode)?
            .eq(numbers)?
            .select(gathered, 0)
    }

    fn clear(&self, gradient: &Array, indices: &[Array]) -> Result<()> {
        match self.adds {
            true => Ok(()),
            false => self.pattern.within(gradient, indices).scatter(
                self.name,
                Arg::Scalar(0.into()),
                self.mode,
            ),
        }
    }
}
