//! The elements that arrays of indices select: reading them, writing them, and the gradients of both.

mod in_kernel;

use ndweave_kernel::{IndexMode, IndexedAxis, Primitive};
use ndweave_layout::{
    DType, Dims, Layout, Result, Scalar, Shape, Tuple, checked_size, ensure, error, resolve_axis,
    rules,
};

use super::run_primitive;
use crate::elementwise::{Arg, Types};
use crate::tape::{Placement, Trace};
use crate::{Array, elementwise_ops, tape, with_device};

elementwise_ops! {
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

/// How the axes of a selection map to those of its source. It holds no arrays, so the backward pass
/// can apply it to the source's gradient.
#[derive(Clone)]
pub(crate) struct IndexPlan {
    /// The shape of the result.
    shape: Shape,
    /// For each axis of the result, the axis of the source that it runs along. An axis that comes
    /// from the indices has none.
    source_axes: Dims<Option<usize>>,
    /// The axes of the source that have an array of indices. Each is paired with the number that the
    /// user knows it by, for error messages.
    indexed_axes: Dims<[usize; 2]>,
}

tape::struct_parameters!(IndexPlan {
    shape,
    source_axes,
    indexed_axes
});

tape::operations! {
    /// The elements of the first input that the others select.
    Gather = "gather" { plan: IndexPlan, mode: IndexMode }
        => |[source, indices @ ..]| plan.checked(source, indices)?.gather("gather", mode);
    /// A copy of the first input, with a number or the next input written to the selected elements.
    Scatter = "scatter" { placement: Placement, plan: IndexPlan, mode: IndexMode, number: Option<Scalar> }
        => |[base, rest @ ..]| placement.updated(base, |target| {
            let (value, indices) = match (number, rest) {
                (Some(number), _) => (Arg::Scalar(number), rest),
                (None, [value, indices @ ..]) => (Arg::Array(value), indices),
                (None, []) => return Err(error!(Argument, "there is no value to write")),
            };
            plan.checked(target, indices)?.scatter("scatter", value, mode)
        });
    /// A copy of the first input, with the second added to the selected elements.
    ScatterAdd = "scatter_add" { placement: Placement, plan: IndexPlan, mode: IndexMode }
        => |[base, value, indices @ ..]| placement.updated(base, |target| {
            plan.checked(target, indices)?.add("scatter_add", value, mode)
        });
}

/// Elements of an array, some of whose coordinates come from arrays of indices.
pub struct Selection {
    source: Array,
    plan: IndexPlan,
    /// `int64`, in the shape of the result.
    indices: Vec<Array>,
}

impl IndexPlan {
    /// As `select_from`, for a plan that may come from a file. Every axis of the source must be indexed
    /// or run along at most once, and no further than its length.
    fn checked(&self, source: &Array, indices: &[&Array]) -> Result<Selection> {
        source.check_usable("index")?;
        let mut unused: Dims<_> = source.shape().iter().copied().map(Some).collect();
        let mut take = |axis: usize| unused.get_mut(axis)?.take();
        let is_index = |it: &&Array| it.shape() == &self.shape[..] && !it.is_sparse();
        let fits = self.source_axes.len() == self.shape.len()
            && (self.indexed_axes.len() == indices.len() && !indices.is_empty())
            && indices.iter().all(is_index)
            && self
                .indexed_axes
                .iter()
                .all(|&[axis, _]| take(axis).is_some())
            && (self.source_axes.iter().zip(&self.shape))
                .all(|(axis, &extent)| axis.is_none_or(|axis| take(axis) >= Some(extent)))
            && (self.shape.contains(&0) || !unused.contains(&Some(0)));
        ensure!(
            fits,
            Shape,
            "a selection of shape {} does not fit these indices and an array of shape {}",
            Tuple(&self.shape),
            Tuple(source.shape())
        );
        let indices: Result<Vec<_>> = indices.iter().map(|it| as_indices(it)).collect();
        Ok(self.select_from(source, &indices?))
    }

    fn select_from(&self, source: &Array, indices: &[Array]) -> Selection {
        Selection {
            source: source.clone(),
            plan: self.clone(),
            indices: indices.to_vec(),
        }
    }
}

impl Selection {
    /// Each entry of `indexed` has an axis of `source`, its number for error messages, and its indices.
    /// The indices broadcast together, and their axes stand in the result from `first_axis` on.
    pub(crate) fn new(
        source: Array,
        indexed: &[(usize, usize, Array)],
        first_axis: usize,
    ) -> Result<Self> {
        let mut index_shape = Shape::new();
        for (.., indices) in indexed {
            indices.check_usable("index")?;
            index_shape = rules::broadcast(&index_shape, indices.shape()).map_err(|_| {
                let (earlier, this) = (Tuple(&index_shape), Tuple(indices.shape()));
                error!(
                    Index,
                    "indices of the shapes {earlier} and {this} do not broadcast together"
                )
            })?;
        }
        let others = (0..source.ndim()).filter(|&axis| indexed.iter().all(|pick| pick.0 != axis));
        let (mut shape, mut source_axes): (Shape, Dims<_>) = others
            .map(|axis| (source.shape()[axis], Some(axis)))
            .unzip();
        let after = shape.len() - first_axis;
        shape.insert_from_slice(first_axis, &index_shape);
        source_axes.insert_many(first_axis, index_shape.iter().map(|_| None));
        checked_size(&shape)?;
        let spread = |(.., indices): &(usize, usize, Array)| {
            let mut padded = indices.layout().shape.clone();
            padded.resize(indices.ndim() + after, 1);
            as_indices(indices)?.reshape(&padded)?.broadcast_to(&shape)
        };
        let indices = indexed.iter().map(spread).collect::<Result<_>>()?;
        let indexed_axes = indexed.iter().map(|&(at, axis, _)| [at, axis]).collect();
        Ok(Self {
            source,
            plan: IndexPlan {
                shape,
                source_axes,
                indexed_axes,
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
        let indexed: Vec<_> = indices
            .into_iter()
            .enumerate()
            .map(|(axis, indices)| (axis, axis, indices))
            .collect();
        Self::new(array.clone(), &indexed, 0)
    }

    /// The elements of NumPy's `take_along_axis`.
    pub fn along(array: &Array, indices: &Array, axis: isize) -> Result<Self> {
        let axis = resolve_axis(axis, array.ndim())?;
        let shape = rules::along(array.shape(), indices.shape(), axis)?;
        let source_axes = (0..shape.len())
            .map(|at| (at != axis && array.shape()[at] != 1).then_some(at))
            .collect();
        let indices = vec![as_indices(indices)?.broadcast_to(&shape)?];
        let indexed_axes = [[axis, axis]][..].into();
        Ok(Self {
            source: array.clone(),
            plan: IndexPlan {
                shape,
                source_axes,
                indexed_axes,
            },
            indices,
        })
    }

    /// A view in the shape of the result that has the elements which indices of 0 would select, and
    /// the extent and stride of each indexed axis. A primitive adds index times stride to that view.
    fn base(&self) -> Result<(Array, Dims<IndexedAxis>)> {
        let (
            IndexPlan {
                shape,
                source_axes,
                indexed_axes,
            },
            source,
        ) = (&self.plan, &self.source);
        let describe = |&[at, axis]: &[usize; 2]| {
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
        let strides = source_axes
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
            indexed_axes.iter().map(describe).collect::<Result<_>>()?,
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
        if mode == IndexMode::Clip && self.gathers_in_kernel() {
            return self.gather_clipped_in_kernel();
        }
        let forward = || {
            let (base, axes) = self.base()?;
            let result = base.new_result(base.shape(), base.dtype())?;
            self.run(name, Primitive::Gather { axes, mode }, &base, &result)?;
            Ok(result)
        };
        let inputs: Vec<_> = [&self.source].into_iter().chain(&self.indices).collect();
        let label = || Gather {
            plan: self.plan.clone(),
            mode,
        };
        tape::record_op(label, name, &inputs, forward, |entry, _| {
            if entry.needs_grad(0) {
                let plan = self.plan.clone();
                entry.gradients(&inputs[1..], move |pass, indices| {
                    let output_grad = pass.output_grad().clone();
                    pass.add_in_place(0, |gradient| {
                        plan.select_from(gradient, indices)
                            .add(name, &output_grad, mode)
                    })
                });
            }
        })
    }

    /// Writes the selected elements.
    pub fn scatter(self, name: &'static str, value: Arg<'_>, mode: IndexMode) -> Result<()> {
        let Some(trace) = Trace::begin(value.array().into_iter().chain(&self.indices)) else {
            return self.write(name, value, mode, false);
        };
        let number = match value {
            Arg::Scalar(number) => Some(number),
            _ => None,
        };
        let (target, plan) = (self.source.clone(), self.plan.clone());
        let operation = |placement| Scatter {
            placement,
            plan,
            mode,
            number,
        };
        trace.update(&target, operation, || self.write(name, value, mode, false))
    }

    /// Adds to the selected elements, as often as each is selected.
    pub fn add(self, name: &'static str, value: &Array, mode: IndexMode) -> Result<()> {
        let Some(trace) = Trace::begin([value].into_iter().chain(&self.indices)) else {
            return self.accumulate(name, value, mode);
        };
        let (target, plan) = (self.source.clone(), self.plan.clone());
        let operation = |placement| ScatterAdd {
            placement,
            plan,
            mode,
        };
        trace.update(&target, operation, || self.accumulate(name, value, mode))
    }

    fn accumulate(self, name: &'static str, value: &Array, mode: IndexMode) -> Result<()> {
        if matches!(
            self.source.dtype(),
            DType::F32 | DType::F64 | DType::C64 | DType::C128
        ) {
            return self.write(name, Arg::Array(value), mode, true);
        }
        // The primitive adds only `float32` and `float64`, so other dtypes are summed in `float64`.
        let select = |array: &Array| self.plan.select_from(array, &self.indices);
        if rules::size(&self.plan.shape) > self.source.size() / 8 {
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
                value.clone().on_device_of(target)?
            }
            _ => {
                let converted =
                    target.new_result(value.array().map_or(&[], Array::shape), target.dtype())?;
                converted.assign_arg(value)?;
                converted
            }
        };
        let value = value
            .without_extra_leading_axes(self.plan.shape.len())
            .unwrap_or(value);
        // Indices that share memory with the target are copied. The write could change them while it
        // runs, and the target's history would hold a reference to the target and never be freed.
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
        let undo = ScatterUndo {
            name,
            plan: self.plan.clone(),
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

/// What the backward pass needs in order to differentiate a scatter.
struct ScatterUndo {
    name: &'static str,
    plan: IndexPlan,
    mode: IndexMode,
    adds: bool,
}

impl tape::Undo for ScatterUndo {
    fn read(&self, gradient: &Array, indices: &[Array]) -> Result<Array> {
        let Self {
            name,
            ref plan,
            mode,
            adds,
        } = *self;
        let gathered = plan.select_from(gradient, indices).gather(name, mode)?;
        if adds {
            return Ok(gathered);
        }
        // Of several writes to one element, only the last has a gradient. To find it, scatter each
        // write's sequence number in the same way, and see which numbers survive.
        let numbers = with_device(gradient.device(), || {
            Array::arange(0, gathered.size(), 1, DType::I64)
        })?;
        let (numbers, last) = (
            numbers.reshape(&plan.shape)?,
            gradient.new_result(gradient.shape(), DType::I64)?,
        );
        plan.select_from(&last, indices)
            .scatter(name, Arg::Array(&numbers), mode)?;
        plan.select_from(&last, indices)
            .gather(name, mode)?
            .eq(numbers)?
            .select(gathered, 0)
    }

    fn clear(&self, gradient: &Array, indices: &[Array]) -> Result<()> {
        match self.adds {
            true => Ok(()),
            false => self.plan.select_from(gradient, indices).scatter(
                self.name,
                Arg::Scalar(0.into()),
                self.mode,
            ),
        }
    }
}
