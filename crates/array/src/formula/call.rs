//! Issuing a call: into a new array, into an existing one, or as a reduction.

use ndweave_kernel::{Backend, Reduce};
use ndweave_layout::{AxisSet, DType, Result, Scalar, Shape, Tuple, ensure, rules};
use smallvec::SmallVec;

use super::typing::scalar_bits;
use super::{Arg, COPY, Call, Types};
use crate::runtime::{self, KernelKey, Origin, Source, StepOperands, View, check_together};
use crate::tape::Trace;
use crate::{Array, current_device, tape, with_device};

impl Call<'_> {
    pub(crate) fn name(&self) -> &'static str {
        self.formula.name
    }

    pub(crate) fn is(&self, formula: &'static super::Formula) -> bool {
        std::ptr::eq(self.formula, formula)
    }

    pub(crate) fn args(&self) -> &[Arg<'_>] {
        self.args
    }

    /// The same formula and dtypes, on other operands of the same kinds.
    pub(crate) fn with_args<'a>(&self, args: &'a [Arg<'a>]) -> Call<'a> {
        self.formula.typed(args, self.types)
    }

    #[inline]
    fn has_sparse(&self) -> bool {
        self.arrays().any(Array::is_sparse)
    }

    #[inline]
    pub(crate) fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.args.iter().filter_map(Arg::array)
    }

    #[inline]
    fn shape(&self) -> Result<Shape> {
        let mut arrays = self.arrays();
        let first = Shape::from_slice(arrays.next().map_or(&[], Array::shape));
        arrays.try_fold(first, |shape, array| match *shape == *array.shape() {
            true => Ok(shape),
            false => rules::broadcast(&shape, array.shape()),
        })
    }

    #[inline]
    fn new_result(&self, shape: Shape) -> Result<Array> {
        let device = self
            .arrays()
            .next()
            .map_or_else(current_device, Array::device);
        Array::new(shape, self.types.result, device, Origin::Result, None)
    }

    /// The operand whose layout a result takes: the one with the most elements of its own. Among
    /// equals it is the first, with masks and their like counting last.
    fn model(&self) -> Option<&Array> {
        let elements = |array: &&Array| {
            let moving = array.layout().axes().filter(|&(_, stride)| stride != 0);
            moving.map(|(extent, _)| extent).product::<usize>()
        };
        let (untyped, typed) = self.args.split_at(self.formula.untyped);
        let arrays = typed.iter().chain(untyped).filter_map(Arg::array);
        arrays.rev().max_by_key(elements)
    }

    /// An array for the result, whose axes lie in memory as those of the operands do.
    #[inline]
    fn new_result_in_layout(&self, shape: Shape) -> Result<Array> {
        let result = self.new_result(shape)?;
        let is_usual = |array: &Array| array.is_contiguous() && array.batch_axis() == 0;
        Ok(match self.arrays().all(is_usual) {
            true => result,
            false => self.model().into_iter().fold(result, Array::arranged_like),
        })
    }

    #[inline]
    fn named<R>(&self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        body().map_err(|error| error.named(self.formula.name))
    }

    /// Computes into a new array, in the shape to which the operands broadcast. It has no gaps,
    /// and is contiguous only if its axes lie in row-major order in the largest operand.
    #[inline]
    pub fn evaluate(&self) -> Result<Array> {
        match tape::is_recording() {
            true => self.record_elementwise(None, &|| self.compute()),
            false => self.compute(),
        }
    }

    #[inline]
    fn compute(&self) -> Result<Array> {
        self.compute_directly()
            .map_or_else(|| self.compute_as_step(), Ok)
    }

    fn compute_as_step(&self) -> Result<Array> {
        self.named(|| {
            if self.has_sparse() {
                return self.evaluate_sparse(&self.shape()?);
            }
            let result = self.new_result_in_layout(self.shape()?)?;
            self.issue(result.shape(), None, &result)?;
            Ok(result)
        })
    }

    /// Computes into a new contiguous array, of a shape to which the operands broadcast.
    pub fn evaluate_over(&self, shape: &[usize]) -> Result<Array> {
        let compute = || {
            if self.has_sparse() {
                return self.named(|| self.evaluate_sparse(shape));
            }
            let mut result = self.named(|| self.new_result(Shape::from_slice(shape)))?;
            if let Some(model) = self.model().filter(|model| model.ndim() == shape.len()) {
                result = result.with_batch_axis(model.batch_axis());
            }
            self.store(&result)?;
            Ok(result)
        };
        if tape::is_recording() {
            self.record_elementwise(Some(shape), &compute)
        } else {
            compute()
        }
    }

    /// Computes into `target`, converting to its dtype. Operands that overlap it are read first.
    #[inline]
    pub fn write_to(&self, target: &Array) -> Result<()> {
        target.check_exists(self.formula.name)?;
        if !tape::is_recording() || target.size() == 0 {
            self.store(target)
        } else if target.records_writes() || tape::watches(self.arrays()) {
            self.record_write(target)
        } else {
            self.write_constant(target)
        }
    }

    #[inline(never)]
    fn record_elementwise(
        &self,
        shape: Option<&[usize]>,
        forward: &dyn Fn() -> Result<Array>,
    ) -> Result<Array> {
        let trace = Trace::begin(self.arrays());
        let result = self.record(None, forward)?;
        if let Some(trace) = trace {
            trace.finish(self.as_operation(shape), [&result]);
        }
        Ok(result)
    }

    /// A write that has no gradient is still part of any graph that reads its target.
    #[inline(never)]
    fn write_constant(&self, target: &Array) -> Result<()> {
        let Some(trace) = Trace::begin(self.arrays()) else {
            return self.store(target);
        };
        let operation = self.as_operation(Some(target.shape()));
        let value = trace.unstored(operation, target.shape(), self.types.result);
        value.assign(target, || self.store(target))
    }

    /// On the tape, a write is an operator and then an assignment.
    #[inline(never)]
    fn record_write(&self, target: &Array) -> Result<()> {
        let is_assignment = self.is(&COPY) && self.types.result == target.dtype();
        let value = match self.args {
            [Arg::Array(value)] if is_assignment => value,
            // A sparse result would skip the elements that are not stored, as in 0 / 0.
            _ if self.has_sparse() && !target.is_sparse() => {
                &self.record_elementwise(Some(target.shape()), &|| {
                    let result = target.new_result(target.shape(), self.types.result)?;
                    self.store(&result).map(|()| result)
                })?
            }
            _ => &with_device(target.device(), || self.evaluate_over(target.shape()))?,
        };
        let store = || {
            COPY.typed(&[Arg::Array(value)], Types::all(target.dtype()))
                .store(target)
        };
        let write = || self.named(|| tape::record_assignment(target, value, store));
        match Trace::begin([value]) {
            Some(trace) => trace.assign(target, write),
            None => write(),
        }
    }

    #[inline]
    fn store(&self, target: &Array) -> Result<()> {
        self.named(|| {
            target.prepare_to_write()?;
            if self.store_directly(target) {
                return Ok(());
            } else if target.is_sparse() || self.has_sparse() {
                return self.store_sparse(target);
            }
            self.arrays()
                .try_for_each(|array| rules::broadcasts_to(array.shape(), target.shape()))?;
            if self
                .arrays()
                .any(|array| array.overlaps(target) && !array.is_same_view(target))
            {
                let result = self.evaluate_over(target.shape())?;
                return COPY
                    .typed(&[Arg::Array(&result)], Types::all(result.dtype()))
                    .issue(target.shape(), None, target);
            }
            self.issue(target.shape(), None, target)
        })
    }

    /// Computes, and reduces over `axes`, which remain with length 1. The result's dtype is wide.
    /// Only a sum is differentiated here.
    pub fn reduce(&self, op: Reduce, axes: AxisSet) -> Result<Array> {
        if !tape::is_recording() {
            return self.fold(op, axes);
        }
        debug_assert!(op == Reduce::Sum || !tape::watches(self.arrays()));
        let trace = Trace::begin(self.arrays());
        let result = self.record(Some(self.named(|| self.shape())?), &|| self.fold(op, axes))?;
        if let Some(trace) = trace {
            trace.finish(self.as_reduction(op, axes), [&result]);
        }
        Ok(result)
    }

    fn fold(&self, op: Reduce, axes: AxisSet) -> Result<Array> {
        self.named(|| {
            if self.has_sparse() {
                return self.fold_sparse(op, axes);
            }
            let shape = self.shape()?;
            let result = self.new_result(rules::reduced(&shape, axes, true))?;
            if shape.contains(&0) && result.size() > 0 {
                let identity =
                    matches!(op, Reduce::Sum | Reduce::Product).then_some(op == Reduce::Product);
                ensure!(
                    identity.is_some(),
                    Shape,
                    "an array of shape {} has no values to choose from",
                    Tuple(&shape)
                );
                result.fill(identity == Some(true))?;
            }
            self.issue(&shape, Some((op, axes)), &result)?;
            Ok(result)
        })
    }

    /// The bits of the `nth` operand, which is `value`, in the dtype that the kernel key gives it.
    #[inline]
    pub(super) fn bits(&self, nth: usize, value: Scalar) -> u64 {
        let typing = self.formula.typing;
        match nth < self.formula.untyped {
            true => value.to_bits(DType::U64),
            false => scalar_bits(
                value,
                typing,
                self.types.promoted,
                typing.widen(self.types.compute),
            ),
        }
    }

    #[inline(always)]
    pub(super) fn kernel_key(
        &self,
        backend: &dyn Backend,
        stored: DType,
        reduce: Option<Reduce>,
    ) -> KernelKey {
        let wide = self.formula.typing.widen(self.types.compute);
        let inputs = self.args.iter().enumerate().map(|(nth, arg)| match arg {
            Arg::Array(array) => array.dtype(),
            Arg::Scalar(_) if nth < self.formula.untyped => DType::U64,
            Arg::Scalar(_) => wide,
            Arg::Position(_) => DType::I64,
        });
        KernelKey {
            op: std::ptr::from_ref(self.formula).addr(),
            backend: std::ptr::from_ref(backend).addr(),
            inputs: inputs.collect(),
            wide,
            result: self.types.result,
            stored,
            reduce,
        }
    }

    fn issue(
        &self,
        shape: &[usize],
        reduction: Option<(Reduce, AxisSet)>,
        target: &Array,
    ) -> Result<()> {
        self.arrays()
            .try_for_each(|array| check_together(array.device(), target.device()))?;
        let size = shape.iter().product();
        if size == 0 {
            return Ok(());
        }
        let view = |array: &Array| {
            let (buffer, dtype, layout) = (array.buffer(), array.dtype(), array.layout());
            match array.size() == size && array.is_contiguous() {
                true => View::contiguous(buffer, dtype, layout.offset),
                false => View::strided(buffer, dtype, layout, shape),
            }
        };
        let mut sources = SmallVec::new();
        for (nth, arg) in self.args.iter().enumerate() {
            sources.push(match *arg {
                Arg::Array(array) => Source::View(view(array)),
                Arg::Scalar(value) => Source::Scalar(self.bits(nth, value)),
                Arg::Position(strides) => Source::position(strides, shape),
            });
        }
        let reduced = reduction.map(|(_, axes)| axes).unwrap_or_default();
        let operands = StepOperands::new(shape, reduced, sources, view(target), target.nbytes());
        let reduce = reduction.map(|(op, _)| op).filter(|_| operands.reduces());
        let key = self.kernel_key(target.buffer().backend, target.dtype(), reduce);
        // SAFETY:
        // - In bounds: no array's layout leaves its buffer, each of them broadcasts to `shape`, and
        //   `check_together` has found them all in the target's memory.
        // - Typed: the key was made from these very operands, and the op builds its program from it.
        // - Distinct: the target is a new array, or else `store` has refused one that repeats
        //   elements and has first copied any operand that overlaps it.
        unsafe { runtime::issue_step(self.formula, key, operands) }
    }
}
