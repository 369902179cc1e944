//! The label that a call of one of MXNet's operators leaves on the tape, for `get_symbol`.

use std::collections::BTreeMap;

use ndweave_array::Array;
use ndweave_array::tape::{Label, Trace};
use ndweave_layout::{Shape, rules};
use smallvec::SmallVec;

use crate::attribute::Attr;
use crate::legacy::is_np_shape;

/// Which operator was called, and with which attributes.
pub(crate) enum OperatorLabel {
    /// An operator of the table.
    Table {
        name: &'static str,
        /// In the order of its definition.
        attributes: SmallVec<[Option<Attr>; 2]>,
        np_shape: bool,
    },
    /// A user's operator.
    Custom(BTreeMap<String, String>),
}

impl Label for OperatorLabel {}

impl OperatorLabel {
    pub fn table(name: &'static str, attributes: &[Option<Attr>]) -> Self {
        Self::Table {
            name,
            attributes: attributes.into(),
            np_shape: is_np_shape(),
        }
    }
}

/// Whether writing the result to `out` may also convert or broadcast it. The operator's name would
/// then not say all that happened, so the labels of the inner steps must stay.
pub(crate) fn may_change_result<'a>(
    inputs: impl Iterator<Item = &'a Array> + Clone,
    out: &Array,
    is_elementwise: bool,
) -> bool {
    let is_alike = |input: &Array| input.dtype() == out.dtype();
    if !is_elementwise {
        return !inputs.clone().any(is_alike);
    }
    let broadcast = |shape: Shape, input: &Array| rules::broadcast(&shape, input.shape());
    let shape = inputs.clone().try_fold(Shape::new(), broadcast);
    !(inputs.clone().all(is_alike) && shape.is_ok_and(|shape| *shape == *out.shape()))
}

/// Starts the trace of a call, if this thread is tracing.
///
/// A call that writes to `out` keeps the labels of its inner steps, since `out` may be only part of
/// an array. So does one that adds several steps to the tape, for a recorded backward pass to read.
#[inline]
pub(crate) fn begin<'a>(
    inputs: impl IntoIterator<Item = &'a Array>,
    has_out: bool,
    is_one_step: bool,
) -> Option<Trace> {
    let mut trace = Trace::begin(inputs).filter(|trace| !has_out || trace.is_on_tape())?;
    // In MXNet's symbols, every array that is not computed from a variable is an argument.
    trace.take_constants_as_inputs();
    if !has_out && (is_one_step || !trace.is_on_tape()) {
        trace.mute_inner_calls();
    }
    Some(trace)
}
