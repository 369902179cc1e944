//! Elementwise operators of your own, which are compiled and fused like the built-in ones.
//!
//! Write what happens to one element as an [`Expr`]. The operator then broadcasts, takes any dtype,
//! shares a kernel with the operators around it, runs on every device, and has gradients of any order.
//!
//! ```
//! # use ndweave_array::*;
//! use fused::FusedOp;
//!
//! static HUBER: FusedOp<2> = FusedOp::new("huber", |[error, delta]| {
//!     let size = error.abs();
//!     size.le(delta).select(0.5 * size.square(), delta * (size - 0.5 * delta))
//! });
//!
//! let errors = array![0.5f32, -3.0];
//! errors.attach_grad()?;
//! let loss = autograd::record(|| HUBER.call(&errors, 1.0)?.sum(..))?;
//! loss.backward()?;
//! assert_eq!(loss.item::<f32>()?, 2.625);
//! assert_eq!(errors.grad().unwrap().to_vec::<f32>()?, [0.5, -1.0]);
//! # Ok::<(), Error>(())
//! ```

mod expr;

use std::sync::OnceLock;

pub use expr::{Condition, Expr, IntoExpr};
use ndweave_kernel::{Builder, Compare, Op, Program, Value};
use ndweave_layout::{DType, Result};

use super::Operand;
use crate::Array;
use crate::elementwise::{ElementwiseOp, Gradient, Typing};

type Forward<const N: usize> = for<'a> fn([Expr<'a>; N]) -> Expr<'a>;
type Backward<const N: usize> = for<'a> fn([Expr<'a>; N], Expr<'a>, Expr<'a>) -> [Expr<'a>; N];
type BuildResult = dyn for<'a> Fn(&[Value<'a>]) -> Value<'a> + Sync;
type BuildDerivative = dyn for<'a> Fn(&[Value<'a>], usize) -> Value<'a> + Sync;

/// An elementwise operator of `N` operands, from 1 to 6. See the [module](self) for an example.
///
/// It must be a `static`, because its kernels are compiled once and kept. Pass whatever varies as an
/// operand: a number costs no memory traffic, and a new value needs no new kernel.
///
/// It computes in floating point, as [`Array::exp`] does. Integer operands are converted, and 16-bit
/// floats are computed in `float32` and rounded once, at the end.
pub struct FusedOp<const N: usize> {
    name: &'static str,
    forward: Forward<N>,
    backward: Option<Backward<N>>,
    traced: OnceLock<ElementwiseOp>,
}

impl<const N: usize> FusedOp<N> {
    /// An operator whose gradient is derived from `forward`. Errors and profiles show the `name`.
    ///
    /// `forward` runs a few times during the first call, to describe the computation. It never
    /// sees an element's value.
    pub const fn new(name: &'static str, forward: Forward<N>) -> Self {
        // A gradient's kernel also reads the result and its gradient, and a kernel has 8 operands.
        const { assert!(N >= 1 && N <= 6, "a FusedOp has from 1 to 6 operands") };
        Self {
            name,
            forward,
            backward: None,
            traced: OnceLock::new(),
        }
    }

    /// An operator with a gradient of your own, for when that is cheaper, more accurate, or meant
    /// to differ. `backward` gets the operands, the result and the result's gradient, and returns
    /// the gradient of each operand. Higher orders are derived from `backward`.
    ///
    /// ```
    /// # use ndweave_array::{*, fused::FusedOp};
    /// // Rounds, and passes the gradient straight through wherever the input is small.
    /// static QUANTISE: FusedOp<1> = FusedOp::with_gradient(
    ///     "quantise",
    ///     |[x]| x.round(),
    ///     |[x], _result, gradient| [x.abs().le(1.0).select(gradient, 0.0)],
    /// );
    ///
    /// let x = array![0.4f32, 2.6];
    /// x.attach_grad()?;
    /// autograd::record(|| QUANTISE.call(&x))?.backward()?;
    /// assert_eq!(x.grad().unwrap().to_vec::<f32>()?, [1., 0.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub const fn with_gradient(
        name: &'static str,
        forward: Forward<N>,
        backward: Backward<N>,
    ) -> Self {
        let mut op = Self::new(name, forward);
        op.backward = Some(backward);
        op
    }

    fn apply(&'static self, operands: [Operand<'_>; N]) -> Result<Array> {
        let definition = self.traced.get_or_init(|| self.define());
        let args = operands.each_ref().map(Operand::arg);
        definition.with(&args)?.evaluate()
    }

    /// Traces the user's functions. Kernels are later built under the runtime's lock, where the
    /// user's code must not run, so they are built from these traces.
    #[cold]
    fn define(&self) -> ElementwiseOp {
        let forward = trace(N, |inputs| {
            (self.forward)(std::array::from_fn(|at| Expr::new(inputs[at]))).value
        });
        // As for every operator, a derivative's inputs are the operands, the result and its gradient.
        let derivative = |nth| trace(N + 2, |inputs| self.derivative(inputs, nth));
        let derivatives: Vec<_> = (0..N).map(derivative).collect();
        let build: Box<BuildResult> = Box::new(move |inputs| replay(&forward, inputs));
        let build_derivative: Box<BuildDerivative> =
            Box::new(move |inputs, nth| replay(&derivatives[nth], inputs));
        // The closures leak once for each `static`.
        ElementwiseOp {
            name: self.name,
            typing: Typing::Float,
            untyped: 0,
            build: Box::leak(build),
            complex: None,
            gradient: Gradient::new(N, Box::leak(build_derivative)),
        }
    }

    /// The gradient of the `nth` operand.
    fn derivative<'a>(&self, inputs: &[Value<'a>], nth: usize) -> Value<'a> {
        let mut operands = std::array::from_fn(|at| Expr::new(inputs[at]));
        let (result, gradient) = (inputs[N], inputs[N + 1]);
        if let Some(backward) = self.backward {
            return backward(operands, Expr::new(result), Expr::new(gradient))[nth].value;
        }
        // Forward-mode differentiation needs no tape. It multiplies the same slopes as the tape
        // would, in the opposite order. That affects rounding, and what happens where a slope of 0
        // meets an infinite one: see `apply_builtin`.
        operands[nth].tangent = Some(gradient);
        let tangent = (self.forward)(operands).tangent;
        tangent.unwrap_or_else(|| gradient.constant(0.0))
    }
}

macro_rules! calls {
    ($($count:literal: $($operand:ident),*;)*) => {$(
        impl FusedOp<$count> {
            /// Applies the operator. Each operand is an array or a number, and they broadcast.
            pub fn call<'a>(&'static self, $($operand: impl Into<Operand<'a>>),*) -> Result<Array> {
                self.apply([$($operand.into()),*])
            }
        }
    )*};
}

calls! {
    1: a;
    2: a, b;
    3: a, b, c;
    4: a, b, c, d;
    5: a, b, c, d, e;
    6: a, b, c, d, e, f;
}

impl<const N: usize> std::fmt::Debug for FusedOp<N> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "FusedOp<{N}>({:?})", self.name)
    }
}

/// The program that `build` makes from `count` inputs of `float64`.
fn trace(count: usize, build: impl for<'a> Fn(&[Value<'a>]) -> Value<'a>) -> Program {
    let builder = Builder::default();
    let inputs: Vec<_> = (0..count).map(|_| builder.input(DType::F64)).collect();
    builder.output(build(&inputs), None);
    builder.finish()
}

/// Builds a [traced](trace) program again, in the float dtype of `inputs`.
///
/// Nodes that the result does not depend on are left out. A derivative has many, since it is traced
/// together with the function, and they would cost time and make the tape save operands for nothing.
fn replay<'a>(program: &Program, inputs: &[Value<'a>]) -> Value<'a> {
    let result = program.outputs[0].node;
    let mut is_needed = vec![false; result + 1];
    is_needed[result] = true;
    for at in (0..=result).rev() {
        if is_needed[at] {
            (program.nodes[at].op.operands()).for_each(|operand| is_needed[operand] = true);
        }
    }
    let float = inputs[0];
    let mut values = vec![float; result + 1];
    for at in (0..=result).filter(|&at| is_needed[at]) {
        let node = program.nodes[at];
        values[at] = match node.op {
            Op::Input(input) => inputs[input],
            // `Expr` makes no constants but floats, and no values but floats and `bool`.
            Op::Const(bits) => float.constant(f64::from_bits(bits)),
            Op::Cast(a) if node.dtype == DType::Bool => values[a].cast(DType::Bool),
            Op::Cast(a) => values[a].cast(float.dtype()),
            Op::Unary(op, a) => values[a].unary(op),
            Op::Function(function, a) => values[a].call(function),
            Op::Binary(op, a, b) => values[a].binary(op, values[b]),
            Op::Compare(Compare::Eq, a, b) => values[a].eq(values[b]),
            Op::Compare(Compare::Ne, a, b) => values[a].ne(values[b]),
            Op::Compare(Compare::Lt, a, b) => values[a].lt(values[b]),
            Op::Compare(Compare::Le, a, b) => values[a].le(values[b]),
            Op::Select(condition, a, b) => values[condition].select(values[a], values[b]),
            Op::Part(..) | Op::Complex(..) => unreachable!("an `Expr` is real"),
        };
    }
    values[result]
}

/// Applies a built-in operator to expressions, and carries their tangents through its gradient.
/// Reusing the built-in definitions gives an [`Expr`] the same bits as the method of [`Array`].
fn apply_builtin<'a, const N: usize>(op: &ElementwiseOp, operands: [Expr<'a>; N]) -> Expr<'a> {
    let values = operands.map(|operand| operand.value);
    let value = (op.build)(&values);
    let terms = operands.iter().enumerate().filter_map(|(nth, operand)| {
        let tangent = operand.tangent?;
        let inputs = [&values[..], &[value, tangent]].concat();
        let term = op.gradient.build_derivative(&inputs, nth)?;
        // An operand that does not vary adds nothing, even where the slope is infinite.
        Some((tangent.eq(0.0) & term.is_nan()).select(term.constant(0.0), term))
    });
    let tangent = terms.reduce(|sum, term| sum + term);
    Expr { value, tangent }
}
