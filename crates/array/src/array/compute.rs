//! Computing an elementwise call, without the tape: into a new array, into an existing one, or as a
//! reduction. Dense operands become one step for the runtime, and sparse ones go to their own code.

use ndweave_kernel::{Backend, Reduce};
use ndweave_layout::{
    AxisSet, DType, Result, Scalar, Shape, Tuple, are_equal, copy_dims, ensure, rules,
};
use smallvec::SmallVec;

use super::{Arg, Array, Call, SparseOps};
use crate::current_device;
use crate::elementwise_op::{COPY, ElementwiseOp, Types, scalar_bits};
use crate::runtime::{
    self, KernelKey, Origin, Reading, Source, StepOperands, View, check_together,
};

impl Call<'_> {
    /// The name of its op.
    pub fn name(&self) -> &'static str {
        self.op.name
    }

    pub(crate) fn is(&self, op: &'static ElementwiseOp) -> bool {
        std::ptr::eq(self.op, op)
    }

    pub(crate) fn args(&self) -> &[Arg<'_>] {
        self.args
    }

    /// The same op and dtypes, on other operands of the same kinds.
    #[inline(always)]
    pub(crate) fn with_args<'a>(&self, args: &'a [Arg<'a>]) -> Call<'a> {
        self.op.typed(args, self.types)
    }

    /// The code for sparse operands, if the call has one.
    #[inline]
    pub(crate) fn sparse_ops(&self) -> Option<&'static SparseOps> {
        self.arrays().find_map(Array::sparse_ops)
    }

    /// The operands that are arrays.
    #[inline]
    pub fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.args.iter().filter_map(Arg::array)
    }

    /// The shape to which the operands broadcast.
    #[inline]
    pub(crate) fn shape(&self) -> Result<Shape> {
        let mut arrays = self.arrays();
        let first = copy_dims(arrays.next().map_or(&[], Array::shape));
        arrays.try_fold(first, |shape, array| {
            match are_equal(&shape, array.shape()) {
                true => Ok(shape),
                false => rules::broadcast(&shape, array.shape()),
            }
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
        let (untyped, typed) = self.args.split_at(self.op.untyped);
        let arrays = typed.iter().chain(untyped).filter_map(Arg::array);
        arrays.rev().max_by_key(elements)
    }

    /// An array for the result, whose axes lie in memory as those of the operands do.
    #[inline]
    fn new_result_in_layout(&self, shape: Shape) -> Result<Array> {
        let result = self.new_result(shape)?;
        Ok(match self.arrays().all(Array::has_usual_order) {
            true => result,
            false => self.model().into_iter().fold(result, Array::arranged_like),
        })
    }

    /// Puts the name of the op on any error from `body`.
    #[inline]
    pub(crate) fn named<R>(&self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        body().map_err(|error| error.named(self.op.name))
    }

    /// Computes into a new array, whose axes lie in memory as those of the largest operand do.
    #[inline]
    pub(crate) fn compute(&self) -> Result<Array> {
        self.compute_directly(None)
            .map_or_else(|| self.compute_as_step(), Ok)
    }

    fn compute_as_step(&self) -> Result<Array> {
        self.named(|| {
            if let Some(sparse) = self.sparse_ops() {
                return (sparse.compute)(self, &self.shape()?);
            }
            let result = self.new_result_in_layout(self.shape()?)?;
            self.issue(result.shape(), None, &result)?;
            Ok(result)
        })
    }

    /// Computes into a new contiguous array, of a shape to which the operands broadcast.
    pub(crate) fn compute_over(&self, shape: &[usize]) -> Result<Array> {
        if let Some(result) = self.compute_directly(Some(shape)) {
            return Ok(result);
        } else if let Some(sparse) = self.sparse_ops() {
            return self.named(|| (sparse.compute)(self, shape));
        }
        let mut result = self.named(|| self.new_result(copy_dims(shape)))?;
        if let Some(model) = self.model().filter(|model| model.ndim() == shape.len()) {
            result = result.with_batch_axis(model.batch_axis());
        }
        self.compute_into(&result, || Ok(()))?;
        Ok(result)
    }

    /// Computes into `target`. Once that is known to be writable, `before_write` runs first.
    #[inline]
    pub(crate) fn compute_into(
        &self,
        target: &Array,
        before_write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.named(|| {
            target.check_writable()?;
            before_write()?;
            if let Some(sparse) = target.sparse_ops().or_else(|| self.sparse_ops()) {
                return (sparse.compute_into)(self, target);
            }
            let mut are_clear = true;
            for array in self.arrays() {
                if !are_equal(array.shape(), target.shape()) {
                    rules::broadcasts_to(array.shape(), target.shape())?;
                }
                are_clear &= array.is_clear_of(target);
            }
            if !are_clear {
                let result = self.compute_over(target.shape())?;
                return COPY
                    .typed(&[Arg::Array(&result)], Types::all(result.dtype()))
                    .issue(target.shape(), None, target);
            }
            self.issue(target.shape(), None, target)
        })
    }

    /// Computes, and reduces over `axes`, which remain with length 1.
    pub(crate) fn fold(&self, combine: Reduce, axes: AxisSet) -> Result<Array> {
        match self.sparse_ops() {
            Some(sparse) => self.named(|| (sparse.reduce)(self, combine, axes)),
            None => self.fold_dense(combine, Some(axes)),
        }
    }

    /// As [`Call::fold`], for dense operands. With no `axes` it reduces over all, and keeps none.
    pub(crate) fn fold_dense(&self, combine: Reduce, axes: Option<AxisSet>) -> Result<Array> {
        self.named(|| {
            let shape = self.shape()?;
            let kept = axes.map_or_else(Shape::new, |axes| rules::reduced(&shape, axes, true));
            let axes = axes.unwrap_or(AxisSet::all(shape.len()));
            if let Some(result) = self.fold_directly(&shape, (combine, axes), &kept) {
                return Ok(result);
            }
            let result = self.new_result(kept)?;
            if shape.contains(&0) && result.size() > 0 {
                let identity = matches!(combine, Reduce::Sum | Reduce::Product)
                    .then_some(combine == Reduce::Product);
                ensure!(
                    identity.is_some(),
                    Shape,
                    "an array of shape {} has no values to choose from",
                    Tuple(&shape)
                );
                let identity = [Arg::Scalar((identity == Some(true)).into())];
                (COPY.typed(&identity, Types::all(result.dtype())))
                    .compute_into(&result, || Ok(()))?;
            }
            self.issue(&shape, Some((combine, axes)), &result)?;
            Ok(result)
        })
    }

    /// The bits of the `nth` operand, which is `value`, in the dtype that the kernel key gives it.
    #[inline(always)]
    pub(crate) fn bits(&self, nth: usize, value: Scalar) -> u64 {
        let typing = self.op.typing;
        match nth < self.op.untyped {
            _ if value.is_complex() => value.to_bits(self.number_part_dtype()),
            true => value.to_bits(DType::U64),
            false => scalar_bits(
                value,
                typing,
                self.types.promoted,
                typing.widen(self.types.compute),
            ),
        }
    }

    /// Whether the `nth` operand, a number, is [read in two](Reading::InTwo). A complex one always is,
    /// so that a kernel which would drop its imaginary part is refused.
    #[inline(always)]
    fn is_read_in_two(&self, nth: usize, value: Scalar) -> bool {
        value.is_complex() || self.types.compute.is_complex() && nth >= self.op.untyped
    }

    /// The bits of the imaginary parts of those numbers.
    #[inline(always)]
    pub(super) fn imaginary_bits(&self) -> impl Iterator<Item = u64> {
        (self.args.iter().enumerate()).filter_map(|(nth, arg)| match *arg {
            Arg::Scalar(value) if self.is_read_in_two(nth, value) => {
                Some(Scalar::Float(value.to_complex().im).to_bits(self.number_part_dtype()))
            }
            _ => None,
        })
    }

    #[inline(always)]
    fn number_part_dtype(&self) -> DType {
        match self.types.compute {
            DType::C64 => DType::F32,
            _ => DType::F64,
        }
    }

    #[inline(always)]
    pub(super) fn kernel_key(
        &self,
        backend: &dyn Backend,
        stored: DType,
        reduce: Option<Reduce>,
    ) -> KernelKey {
        self.kernel_key_reading(backend, stored, reduce, |_, array| {
            (array.dtype(), Reading::Whole)
        })
    }

    /// `source_of` says what the source of the `nth` operand, an array, holds.
    #[inline(always)]
    fn kernel_key_reading(
        &self,
        backend: &dyn Backend,
        stored: DType,
        reduce: Option<Reduce>,
        source_of: impl Fn(usize, &Array) -> (DType, Reading),
    ) -> KernelKey {
        let wide = self.op.typing.widen(self.types.compute);
        let inputs = self.args.iter().enumerate().map(|(nth, arg)| match *arg {
            Arg::Array(array) => source_of(nth, array),
            Arg::Scalar(value) if self.is_read_in_two(nth, value) => {
                (self.number_part_dtype(), Reading::InTwo)
            }
            Arg::Scalar(_) if nth < self.op.untyped => (DType::U64, Reading::Whole),
            Arg::Scalar(_) => (wide, Reading::Whole),
            Arg::Position(_) => (DType::I64, Reading::Whole),
        });
        KernelKey {
            op: std::ptr::from_ref(self.op).addr(),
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
        // SAFETY: see the end of this function, where the step has the same needs.
        if size == 0 || unsafe { self.store_directly(shape, size, reduction, target) } {
            return Ok(());
        }
        let view = |array: &Array| {
            let (buffer, dtype, layout) = (array.buffer(), array.dtype(), array.layout());
            match array.size() == size && array.is_contiguous() {
                true => View::contiguous(buffer, dtype, layout.offset),
                false => View::strided(buffer, dtype, layout, shape),
            }
        };
        let (mut sources, mut parts) = (SmallVec::new(), [None; runtime::MAX_OPERANDS]);
        for (nth, arg) in self.args.iter().enumerate() {
            sources.push(match *arg {
                // A part is read through its complex array, since only an equal view fuses with the
                // step that writes that.
                Arg::Array(array) if array.is_of_complex() => match array.whole_elements(target) {
                    Some((whole, part)) => {
                        parts[nth] = Some(part);
                        Source::View(view(&whole))
                    }
                    None => Source::View(view(array)),
                },
                Arg::Array(array) => Source::View(view(array)),
                Arg::Scalar(value) => Source::Scalar(self.bits(nth, value)),
                Arg::Position(strides) => Source::position(strides, shape),
            });
        }
        (self.imaginary_bits()).for_each(|bits| sources.push(Source::Scalar(bits)));
        let reduced = reduction.map(|(_, axes)| axes).unwrap_or_default();
        let operands = StepOperands::new(shape, reduced, sources, view(target), target.nbytes());
        let reduce = reduction
            .map(|(combine, _)| combine)
            .filter(|_| operands.reduces());
        let source_of = |nth: usize, array: &Array| match parts[nth] {
            Some(part) => (array.dtype().to_complex(), Reading::Part(part)),
            None => (array.dtype(), Reading::Whole),
        };
        let key =
            self.kernel_key_reading(target.buffer().backend(), target.dtype(), reduce, source_of);
        // SAFETY:
        // - In bounds: no array's layout leaves its buffer, each of them broadcasts to `shape`, and
        //   `check_together` has found them all in the target's memory.
        // - Typed: the key was made from these very operands, and the op builds its program from it.
        // - Distinct: the target is a new array, or else `compute_into` has refused one that repeats
        //   elements and has first copied any operand that overlaps it.
        unsafe { runtime::issue_step(self.op, key, operands) }
    }
}

impl Array {
    /// A contiguous copy that the tape knows nothing of.
    pub(crate) fn copy_unrecorded(&self) -> Result<Self> {
        self.check_exists("copy")?;
        (COPY.typed(&[Arg::Array(self)], Types::all(self.dtype()))).compute_over(self.shape())
    }
}
