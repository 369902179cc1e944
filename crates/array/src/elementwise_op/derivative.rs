//! The derivatives of an elementwise op, each of which is an elementwise op in its turn.
//!
//! A backward pass therefore takes one step for each operand. A derivative also says which values
//! its IR reads, so that the tape saves only those.

use std::sync::OnceLock;

use ndweave_kernel::{Builder, Op, Value};
use ndweave_layout::DType;

use super::{ElementwiseOp, Typing};

/// From the operands, the result and the result's gradient, the gradient of the nth typed operand.
type Build = &'static (dyn for<'a> Fn(&[Value<'a>], usize) -> Value<'a> + Sync);

/// The derivatives of a [`ElementwiseOp`]. [`elementwise_ops!`](crate::elementwise_ops) makes this.
pub struct Gradient {
    /// How many typed operands have one. The others have a gradient of zero.
    count: usize,
    build: Build,
    derivatives: OnceLock<&'static [Derivative]>,
}

impl Gradient {
    #[doc(hidden)]
    pub const fn new(count: usize, build: Build) -> Self {
        Self {
            count,
            build,
            derivatives: OnceLock::new(),
        }
    }

    /// For an elementwise op that is constant wherever it is continuous.
    pub const fn zero() -> Self {
        Self::new(0, &|values, _| values[0].constant(0.0))
    }

    /// Builds the gradient of the `nth` typed operand from the operands, the result and the result's
    /// gradient. Returns `None` if it is zero.
    pub(crate) fn build_derivative<'a>(
        &self,
        values: &[Value<'a>],
        nth: usize,
    ) -> Option<Value<'a>> {
        (nth < self.count).then(|| (self.build)(values, nth))
    }
}

/// The gradient of one operand.
pub(crate) struct Derivative {
    /// Its operands are the values that it `reads`, and then the output gradient.
    pub op: ElementwiseOp,
    /// Positions among the operands of the original, after which comes its result.
    pub reads: Vec<usize>,
    /// Whether it is just the result's gradient, as for a sum.
    pub is_output_grad: bool,
}

impl ElementwiseOp {
    /// The derivative for each typed operand that has one. The op has `arity` operands in all.
    pub(crate) fn derivatives(&'static self, arity: usize) -> &'static [Derivative] {
        self.gradient.derivatives.get_or_init(|| {
            let each = (0..self.gradient.count).map(|nth| Derivative::new(self, arity, nth));
            Vec::from_iter(each).leak()
        })
    }
}

impl Derivative {
    fn new(original: &'static ElementwiseOp, arity: usize, nth: usize) -> Self {
        let (build, builder, output_grad) =
            (original.gradient.build, Builder::default(), arity + 1);
        // For real values, the derivative of a conjugate would look like that of a copy.
        let dtype = match original.complex {
            Some(op) if std::ptr::eq(op, original) => DType::C128,
            _ => DType::F64,
        };
        let values: Vec<_> = (0..=output_grad).map(|_| builder.input(dtype)).collect();
        builder.output(build(&values, nth), None);
        let program = builder.finish();
        let result = program.outputs[0].node;
        let is_read = |&value: &usize| {
            let mut operands = program.nodes.iter().flat_map(|node| node.op.operands());
            value == result || operands.any(|operand| operand == value)
        };
        let reads: Vec<_> = (0..output_grad).filter(is_read).collect();
        let positions = reads.clone();
        let build = Box::leak(Box::new(builds(move |given| {
            let mut values = vec![given[positions.len()]; output_grad + 1];
            positions
                .iter()
                .zip(given)
                .for_each(|(&at, &value)| values[at] = value);
            // The gradient of a real loss by `x + iy` is `∂/∂x + i ∂/∂y`, as in PyTorch. That goes back
            // through the conjugate of the derivative.
            values[output_grad] = values[output_grad].conj();
            build(&values, nth).conj()
        })));
        let op = ElementwiseOp {
            name: Box::leak(format!("{} gradient", original.name).into_boxed_str()),
            typing: if original.typing == Typing::Move {
                Typing::Move
            } else {
                Typing::Float
            },
            untyped: reads.iter().filter(|&&at| at < original.untyped).count(),
            build,
            complex: original.complex,
            gradient: Gradient::zero(),
        };
        Self {
            op,
            reads,
            is_output_grad: program.nodes[result].op == Op::Input(output_grad),
        }
    }
}

/// Gives a closure the signature of [`ElementwiseOp::build`].
fn builds<F: for<'a> Fn(&[Value<'a>]) -> Value<'a>>(closure: F) -> F {
    closure
}
