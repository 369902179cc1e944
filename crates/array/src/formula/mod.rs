//! From an elementwise formula and its operands to a step.
//!
//! A [`Formula`] is written once, over IR values. That is all it takes for the operator to work on
//! every dtype, to broadcast, to fuse and to run on any back end. Its derivatives stand beside it.

#[allow(unsafe_code)]
mod direct;
mod expand;
mod gradient;
mod kernel;
mod typing;

pub use gradient::Gradient;
pub(crate) use gradient::broadcast_axes;
use kernel::Signature;
pub(crate) use kernel::{Kernel, Kernels};
use ndweave_kernel::{Backend, Reduce, Value};
use ndweave_layout::{AxisSet, DType, Result, Scalar, Shape, Strides, Tuple, ensure, rules};
use smallvec::SmallVec;
use typing::scalar_bits;
pub use typing::{Types, Typing};

use crate::buffer::Origin;
use crate::device::check_together;
use crate::runtime::{self, Access};
use crate::window::{Source, Step, View, on_long_axes};
use crate::{Array, current_device, tape};

/// What an elementwise operator computes at one point.
pub struct Formula {
    /// The name in errors and traces.
    pub name: &'static str,
    /// See [`Typing`].
    pub typing: Typing,
    /// How many leading operands keep their own dtype and take no part in promotion.
    /// A number among them is `uint64`.
    pub untyped: usize,
    /// Builds the result. The other operands arrive in one wide dtype.
    pub build: &'static (dyn for<'a> Fn(&[Value<'a>]) -> Value<'a> + Sync),
    /// See [`Gradient`].
    pub gradient: Gradient,
}

/// Defines static [`Formula`]s, each as `NAME = "name", Typing, |operands| result;`. A number in
/// brackets after the typing is [`Formula::untyped`].
///
/// A differentiable formula ends with `=> |y, g| [gradients]`: for each typed operand in turn, its
/// gradient in terms of the operands, the result `y` and the result's gradient `g`. Which of those
/// it reads must not depend on the dtype.
#[macro_export]
macro_rules! formulas {
    ($($(#[$doc:meta])* $visibility:vis $static:ident = $name:expr, $typing:ident $([$untyped:literal])?,
        |$($operand:ident),*| $body:expr $(=> |$y:ident, $g:ident| [$($gradient:expr),*])?;)*) => {$(
        $(#[$doc])*
        $visibility static $static: $crate::formula::Formula = $crate::formula::Formula {
            name: $name,
            typing: $crate::formula::Typing::$typing,
            untyped: 0 $(+ $untyped)?,
            build: &|operands| {
                let &[$($operand),*] = operands else { unreachable!("{} has other operands", $name) };
                $body
            },
            gradient: $crate::formulas!(@gradient [$($operand),*] $(|$y, $g| [$($gradient),*])?),
        };
    )*};
    (@gradient $operands:tt) => { $crate::formula::Gradient::zero() };
    (@gradient [$($operand:ident),*] |$y:ident, $g:ident| [$($gradient:expr),*]) => {
        $crate::formula::Gradient::new([$(stringify!($gradient)),*].len(), |values, nth| {
            #[allow(unused_variables)]
            let &[$($operand,)* $y, $g] = values else { unreachable!("a gradient has other operands") };
            [$(&(|| $gradient) as &dyn Fn() -> _),*][nth]()
        })
    };
}

formulas! {
    /// The operand itself.
    pub COPY = "copy", Move, |x| x => |y, g| [g];
}

/// An operand of a formula.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    /// An array, which is broadcast.
    Array(&'a Array),
    /// A number, which takes the dtype of the arrays beside it.
    Scalar(Scalar),
    /// The `int64` sum of each index times a stride, one for each axis of the result.
    Position(&'a [isize]),
}

impl<'a> Arg<'a> {
    /// The operand, if it is an array.
    #[inline]
    pub fn array(&self) -> Option<&'a Array> {
        if let Self::Array(array) = self {
            Some(array)
        } else {
            None
        }
    }
}

/// A formula and its operands.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    formula: &'static Formula,
    args: &'a [Arg<'a>],
    /// The dtypes. A dialect with other habits than NumPy's may change them.
    pub types: Types,
}

impl Formula {
    /// A call with NumPy's dtypes, under which a scalar decides only the kind of the result.
    #[inline]
    pub fn with<'a>(&'static self, args: &'a [Arg<'a>]) -> Result<Call<'a>> {
        args.iter()
            .filter_map(Arg::array)
            .try_for_each(|array| array.check_usable(self.name))?;
        let typed = &args[self.untyped..];
        let mut promoted = typed
            .iter()
            .filter_map(Arg::array)
            .map(Array::dtype)
            .fold(DType::Bool, DType::promote);
        let scalars = || {
            typed.iter().filter_map(|arg| {
                if let Arg::Scalar(value) = arg {
                    Some(*value)
                } else {
                    None
                }
            })
        };
        for scalar in scalars() {
            promoted = match scalar {
                Scalar::Float(_) if !promoted.is_float() => DType::F64,
                Scalar::Int(_) if promoted == DType::Bool => DType::I64,
                Scalar::UInt(_) if promoted == DType::Bool => DType::U64,
                _ => promoted,
            };
        }
        let mut types = self
            .typing
            .resolve(promoted)
            .map_err(|error| error.named(self.name))?;
        if types.compute.is_integer() && self.typing != Typing::Move {
            // `uint8 > -1` must not compare with 255.
            let (least, greatest) = types.compute.exact_integers();
            if let Some(outsider) =
                scalars().find(|scalar| !(least..=greatest).contains(&scalar.to_i128()))
            {
                let fits = matches!(outsider, Scalar::Int(_)) && promoted != DType::U64;
                let wraps = self.typing != Typing::Predicate;
                types.compute = if fits {
                    DType::I64
                } else if wraps {
                    promoted
                } else {
                    DType::F64
                };
            }
        }
        Ok(Call {
            formula: self,
            args,
            types,
        })
    }

    /// A call with the given dtypes.
    #[inline]
    pub fn typed<'a>(&'static self, args: &'a [Arg<'a>], types: Types) -> Call<'a> {
        Call {
            formula: self,
            args,
            types,
        }
    }
}

impl Call<'_> {
    pub(crate) fn name(&self) -> &'static str {
        self.formula.name
    }

    #[inline]
    fn arrays(&self) -> impl Iterator<Item = &Array> {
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

    #[inline]
    fn named<R>(&self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        body().map_err(|error| error.named(self.formula.name))
    }

    /// Computes into a new array, in the shape to which the operands broadcast.
    #[inline]
    pub fn evaluate(&self) -> Result<Array> {
        match tape::is_recording() {
            true => self.record(None, &|| self.compute()),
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
            let result = self.new_result(self.shape()?)?;
            self.issue(result.shape(), None, &result)?;
            Ok(result)
        })
    }

    /// Computes into a new array of a shape to which the operands broadcast.
    pub fn evaluate_over(&self, shape: &[usize]) -> Result<Array> {
        let compute = || {
            let result = self.named(|| self.new_result(Shape::from_slice(shape)))?;
            self.store(&result)?;
            Ok(result)
        };
        if tape::is_recording() {
            self.record(None, &compute)
        } else {
            compute()
        }
    }

    /// Computes into `target`, converting to its dtype. Operands that overlap it are read first.
    #[inline]
    pub fn write_to(&self, target: &Array) -> Result<()> {
        target.check_usable(self.formula.name)?;
        let is_recorded = target.records_writes() || tape::watches(self.arrays());
        if is_recorded && target.size() > 0 {
            self.record_write(target)
        } else {
            self.store(target)
        }
    }

    /// On the tape, a write is an operator and then an assignment.
    #[inline(never)]
    fn record_write(&self, target: &Array) -> Result<()> {
        let is_assignment =
            std::ptr::eq(self.formula, &COPY) && self.types.result == target.dtype();
        let value = match self.args {
            [Arg::Array(value)] if is_assignment => value,
            _ => &self.evaluate_over(target.shape())?,
        };
        let store = || {
            COPY.typed(&[Arg::Array(value)], Types::all(target.dtype()))
                .store(target)
        };
        self.named(|| tape::record_assignment(target, value, store))
    }

    #[inline]
    fn store(&self, target: &Array) -> Result<()> {
        self.named(|| {
            target.prepare_to_write()?;
            if self.store_directly(target) {
                return Ok(());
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
        if !tape::watches(self.arrays()) {
            return self.fold(op, axes);
        }
        debug_assert_eq!(op, Reduce::Sum);
        self.record(Some(self.named(|| self.shape())?), &|| self.fold(op, axes))
    }

    fn fold(&self, op: Reduce, axes: AxisSet) -> Result<Array> {
        self.named(|| {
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

    /// The bits of the `nth` operand, which is `value`, in the dtype that the signature gives it.
    #[inline]
    fn bits(&self, nth: usize, value: Scalar) -> u64 {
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
    fn signature(&self, backend: &dyn Backend, stored: DType, reduce: Option<Reduce>) -> Signature {
        let wide = self.formula.typing.widen(self.types.compute);
        let inputs = self.args.iter().enumerate().map(|(nth, arg)| match arg {
            Arg::Array(array) => array.dtype(),
            Arg::Scalar(_) if nth < self.formula.untyped => DType::U64,
            Arg::Scalar(_) => wide,
            Arg::Position(_) => DType::I64,
        });
        Signature {
            formula: std::ptr::from_ref(self.formula).addr(),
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
        let (Self { formula, args, .. }, backend) = (*self, target.buffer().backend);
        let mut sources = SmallVec::new();
        for (nth, arg) in args.iter().enumerate() {
            sources.push(match *arg {
                Arg::Array(array) => Source::View(View::new(array, shape, size)),
                Arg::Scalar(value) => Source::Scalar(self.bits(nth, value)),
                Arg::Position(strides) => Source::Position(
                    on_long_axes(shape, strides.iter().copied()).collect::<Strides>(),
                ),
            });
        }
        let (mut space, mut reduced) = (Shape::new(), AxisSet::default());
        for (axis, extent) in on_long_axes(shape, shape.iter().copied().enumerate()) {
            if reduction.is_some_and(|(_, axes)| axes.contains(axis)) {
                reduced = reduced.with(space.len());
            }
            space.push(extent);
        }
        let reduce = reduction.map(|(op, _)| op).filter(|_| !reduced.is_empty());
        let signature = self.signature(backend, target.dtype(), reduce);
        let access = Access::writing(target.nbytes(), target.buffer());
        let target = View::new(target, shape, size);
        runtime::issue(|runtime| {
            let kernel = runtime.kernels.get(formula, signature, backend)?;
            runtime.add_step(Step {
                kernel,
                shape: space,
                reduced,
                sources,
                target,
                access,
            })
        })
    }
}
