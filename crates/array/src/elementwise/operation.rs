//! Elementwise calls and their reductions as [`Operation`](crate::tape::Operation)s, for recorded graphs.

use ndweave_kernel::Reduce;
use ndweave_layout::{AxisSet, Result, Scalar, Shape, Strides, checked_size, ensure, error};
use smallvec::SmallVec;

use super::{Arg, Call, ElementwiseOp, Types};
use crate::Array;
use crate::elementwise_op::Registration;
use crate::tape::{self, Parameter, ParameterValue, operations, struct_parameters};

impl Parameter for &'static ElementwiseOp {
    fn to_value(&self) -> Option<ParameterValue> {
        Some(ParameterValue::Name(Registration::of(self)?.key()))
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        let ParameterValue::Name(key) = value else {
            return None;
        };
        let mut all = inventory::iter::<Registration>.into_iter();
        Some(all.find(|it| it.key() == *key)?.op)
    }
}

struct_parameters!(Types {
    promoted,
    compute,
    result
});

/// An [`Arg`] without its array.
#[derive(Clone)]
pub enum OperandSlot {
    /// The next of the operation's inputs.
    Input,
    /// See [`Arg::Scalar`].
    Scalar(Scalar),
    /// See [`Arg::Position`].
    Position(Box<Strides>),
}

impl Parameter for OperandSlot {
    fn to_value(&self) -> Option<ParameterValue> {
        match self {
            Self::Input => Some(ParameterValue::None),
            Self::Scalar(value) => value.to_value(),
            Self::Position(strides) => strides.to_value(),
        }
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        match value {
            ParameterValue::None => Some(Self::Input),
            ParameterValue::Number(value) => Some(Self::Scalar(*value)),
            _ => Strides::from_value(value).map(|strides| Self::Position(strides.into())),
        }
    }
}

/// The operands of an elementwise call.
pub type OperandSlots = SmallVec<[OperandSlot; 3]>;

operations! {
    /// An elementwise call. Without a `shape`, it has the one to which its inputs broadcast.
    pub(super) Elementwise = "elementwise" {
        function: &'static ElementwiseOp, operands: OperandSlots, dtypes: Types, shape: Option<Shape>
    } => |inputs| {
        let args = fill_slots(function, &operands, dtypes, inputs, shape.as_deref())?;
        let call = function.typed(&args, dtypes);
        shape.map_or_else(|| call.evaluate(), |shape| call.evaluate_over(&shape))
    };
    /// An elementwise call whose values are combined over some axes.
    pub(super) Reduction = "reduce" {
        function: &'static ElementwiseOp, operands: OperandSlots, dtypes: Types, combine: Reduce, axes: AxisSet
    } => |inputs| {
        let args = fill_slots(function, &operands, dtypes, inputs, None)?;
        let rank = inputs.iter().map(|input| input.ndim()).max().unwrap_or(0);
        ensure!(axes.iter().all(|axis| axis < rank), Axis, "the inputs have only {rank} axes");
        ensure!(dtypes.result == dtypes.result.wide(), DType, "nothing is reduced in {}", dtypes.result);
        let reduce = || function.typed(&args, dtypes).reduce(combine, axes);
        // Only a sum has its gradient here. The operators that use the others record their own.
        if combine == Reduce::Sum { reduce() } else { tape::unrecorded(reduce) }
    };
}

/// Puts the inputs among the other operands, and refuses a call that no operator would have made.
fn fill_slots<'a>(
    function: &'static ElementwiseOp,
    operands: &'a [OperandSlot],
    dtypes: Types,
    inputs: &[&'a Array],
    shape: Option<&[usize]>,
) -> Result<Vec<Arg<'a>>> {
    let name = function.name;
    (inputs.iter()).try_for_each(|input| input.check_exists(name))?;
    shape.map(checked_size).transpose()?;
    let computes_in = function.typing.resolve(dtypes.compute)?.compute;
    let takes_count = Registration::of(function).is_none_or(|it| it.operands == operands.len());
    let mut unused = inputs.iter();
    let args = operands.iter().map(|slot| match slot {
        OperandSlot::Input => unused.next().map(|&input| Arg::Array(input)),
        OperandSlot::Scalar(value) => Some(Arg::Scalar(*value)),
        OperandSlot::Position(strides) => {
            (shape?.len() == strides.len()).then_some(Arg::Position(strides))
        }
    });
    let args: Option<Vec<_>> = args.collect();
    let is_valid = takes_count && unused.len() == 0 && computes_in == dtypes.compute;
    args.filter(|_| is_valid).ok_or_else(|| {
        let (count, dtype) = (inputs.len(), dtypes.compute);
        error!(
            Argument,
            "`{name}` cannot compute in {dtype} from {count} arrays and these operands"
        )
    })
}

impl Call<'_> {
    fn slots(&self) -> OperandSlots {
        let slot = |arg: &Arg<'_>| match *arg {
            Arg::Array(_) => OperandSlot::Input,
            Arg::Scalar(value) => OperandSlot::Scalar(value),
            Arg::Position(strides) => OperandSlot::Position(Box::new(strides.into())),
        };
        self.args.iter().map(slot).collect()
    }

    pub(super) fn as_operation(&self, shape: Option<&[usize]>) -> Elementwise {
        Elementwise {
            function: self.op,
            operands: self.slots(),
            dtypes: self.types,
            shape: shape.map(Shape::from_slice),
        }
    }

    pub(super) fn as_reduction(&self, combine: Reduce, axes: AxisSet) -> Reduction {
        Reduction {
            function: self.op,
            operands: self.slots(),
            dtypes: self.types,
            combine,
            axes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_elementwise_op_is_found_by_its_key() {
        for entry in inventory::iter::<Registration> {
            let found = <&ElementwiseOp>::from_value(&entry.op.to_value().unwrap()).unwrap();
            assert!(std::ptr::eq(found, entry.op), "two ops are {}", entry.key());
        }
    }
}
