//! The operators, one family to a file or a folder.

mod along_axis;
mod axes;
mod composite;
pub mod construct;
mod create;
mod cumulative;
pub mod einsum;
mod elements;
pub mod fft;
pub mod fused;
pub mod gather;
pub mod image;
mod index;
pub mod linalg;
pub mod nn;
mod operators;
pub mod optim;
mod options;
pub mod product;
pub mod quantised;
pub mod random;
pub mod reduce;
mod selection;
pub mod shape;
mod sort;
pub mod sparse;
pub mod stats;
pub mod transfers;
mod view_builder;
pub mod vision;

pub use axes::Axes;
pub use create::arange_length;
pub use cumulative::running_extreme;
pub use elements::AxisIter;
pub use index::{
    Index, basic_view, check_index, check_range, index_checked_at_once, try_assign_selected,
    try_select,
};
use ndweave_kernel::{Part, Primitive};
use ndweave_layout::Result;
pub use operators::check_keeps_fractions;
pub use shape::Padding;
pub use sort::{Order, Side, Unique, UniqueOptions, order_statistics, partition_few};
pub use stats::{Bins, Histogram, QuantileMethod};
pub use view_builder::ViewBuilder;

use crate::Array;
pub use crate::elementwise::Operand;
use crate::elementwise_op::needs_real;
pub use crate::runtime::op_scope::on_behalf_of;
use crate::runtime::{self, PrimitiveCall, check_together, op_scope};

/// Issues a primitive, unless its outputs are empty. The operands must be as it describes them.
pub(crate) fn run_primitive(
    name: &'static str,
    primitive: Primitive,
    inputs: &[&Array],
    outputs: &[&Array],
    cost: usize,
) -> Result<()> {
    inputs
        .iter()
        .try_for_each(|input| check_together(input.device(), outputs[0].device()))?;
    if let Some(complex) = inputs.iter().find(|it| it.dtype().is_complex()) {
        let has_kernel = primitive.takes_complex() && complex.device().is_host();
        match primitive {
            Primitive::Gather { .. } | Primitive::Scatter { .. } | Primitive::ScatterAdd { .. }
                if !has_kernel =>
            {
                return move_each_part(name, primitive, inputs, outputs[0], cost);
            }
            _ if primitive.takes_complex() => {}
            _ => return Err(needs_real(complex.dtype())),
        }
    }
    if outputs[0].size() == 0 {
        return Ok(());
    }
    outputs
        .iter()
        .copied()
        .for_each(crate::tape::forget_producer);
    let call = PrimitiveCall {
        name,
        caller: op_scope::caller_or(name),
        primitive,
        inputs: inputs.iter().copied().map(Into::into).collect(),
        outputs: outputs.iter().copied().map(Into::into).collect(),
        cost,
    };
    runtime::issue_primitive(call)
}

/// Issues a gather or a scatter of complex values as one of each part.
#[cold]
fn move_each_part(
    name: &'static str,
    mut primitive: Primitive,
    inputs: &[&Array],
    output: &Array,
    cost: usize,
) -> Result<()> {
    if let Primitive::Gather { axes, .. }
    | Primitive::Scatter { axes, .. }
    | Primitive::ScatterAdd { axes, .. } = &mut primitive
    {
        (axes.iter_mut()).for_each(|axis| axis.stride = axis.stride.wrapping_mul(2));
    }
    [Part::Real, Part::Imaginary]
        .into_iter()
        .try_for_each(|part| {
            let (from, to) = (inputs[0].complex_part(part), output.complex_part(part));
            run_primitive(
                name,
                primitive.clone(),
                &[&[&from], &inputs[1..]].concat(),
                &[&to],
                cost,
            )
        })
}

/// Whether an operator may use a primitive that only the CPU has, and that has no gradient or symbol.
pub(crate) fn is_plain_on_host(operands: &[&Array]) -> bool {
    let is_plain = |it: &&Array| it.device().is_host() && !it.is_sparse() && it.size() > 0;
    operands.iter().all(is_plain) && !crate::tape::is_recording()
}

impl From<&Array> for runtime::Operand {
    fn from(array: &Array) -> Self {
        Self {
            buffer: array.buffer().clone(),
            dtype: array.dtype(),
            layout: array.layout().clone(),
        }
    }
}

/// As [`operator`](crate::array::operator), and labels the results with `operation`, which stands
/// for the whole call in a recorded graph.
#[inline]
pub(crate) fn traced_operator<R: crate::tape::Results>(
    name: &'static str,
    operation: impl crate::tape::Label,
    operands: &[&Array],
    body: impl FnOnce() -> Result<R>,
) -> Result<R> {
    crate::array::operator(name, operands, || {
        crate::tape::traced(|| operation, operands, body)
    })
}
