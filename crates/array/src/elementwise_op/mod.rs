//! What an elementwise op is: a function that builds IR, a rule for dtypes, and its derivatives.
//!
//! An op is written once, over IR values. That is all it takes for it to work on every dtype, to
//! broadcast, to fuse, to run on any back end and to be differentiated to any order.
//!
//! This module knows nothing of arrays. The ops themselves, and calls of them, are in `elementwise`.

mod derivative;
mod kernel;
mod registry;
mod typing;

pub(crate) use derivative::Derivative;
pub use derivative::Gradient;
#[doc(hidden)]
pub use inventory;
use ndweave_kernel::Value;
#[doc(hidden)]
pub use registry::Registration;
pub use typing::{Types, Typing};
pub(crate) use typing::{needs_real, scalar_bits, would_drop_imaginary};

/// What an elementwise operator computes at one point.
pub struct ElementwiseOp {
    /// The name in errors and traces.
    pub name: &'static str,
    /// See [`Typing`].
    pub typing: Typing,
    /// How many leading operands keep their own dtype and take no part in promotion.
    /// A number among them is `uint64`.
    pub untyped: usize,
    /// Builds the result. The other operands arrive in one wide dtype.
    pub build: &'static (dyn for<'a> Fn(&[Value<'a>]) -> Value<'a> + Sync),
    /// The op to use if it has to compute in a complex dtype, which is often this one. Without any,
    /// complex operands are refused.
    pub complex: Option<&'static Self>,
    /// See [`Gradient`].
    pub gradient: Gradient,
}

/// Defines static [`ElementwiseOp`]s, each as `NAME = "name", Typing, |operands| result;`. A number in
/// brackets after the typing is [`ElementwiseOp::untyped`]. After that, `+ Complex` says that the op takes
/// complex operands too, and `+ OTHER` that they go to another op.
///
/// A differentiable op ends with `=> |y, g| [gradients]`: for each typed operand in turn, its
/// gradient in terms of the operands, the result `y` and the result's gradient `g`. Which of those
/// it reads must not depend on the dtype. For complex values it has no conjugates, so the formula of a
/// holomorphic function is the real one. The tape adds them.
///
/// A saved graph refers to an op by its name and that of its `static`, so neither may change.
#[macro_export]
macro_rules! elementwise_ops {
    ($($(#[$doc:meta])* $visibility:vis $static:ident = $name:expr, $typing:ident $([$untyped:literal])? $(+ $complex:ident)?,
        |$($operand:ident),*| $body:expr $(=> |$y:ident, $g:ident| [$($gradient:expr),*])?;)*) => {$(
        $(#[$doc])*
        $visibility static $static: $crate::elementwise_op::ElementwiseOp = $crate::elementwise_op::ElementwiseOp {
            name: $name,
            typing: $crate::elementwise_op::Typing::$typing,
            untyped: 0 $(+ $untyped)?,
            build: &|operands| {
                let &[$($operand),*] = operands else { unreachable!("{} has other operands", $name) };
                $body
            },
            complex: $crate::elementwise_ops!(@complex $static $($complex)?),
            gradient: $crate::elementwise_ops!(@gradient [$($operand),*] $(|$y, $g| [$($gradient),*])?),
        };

        $crate::elementwise_op::inventory::submit! {
            $crate::elementwise_op::Registration {
                op: &$static,
                identifier: stringify!($static),
                operands: [$(stringify!($operand)),*].len(),
            }
        }
    )*};
    (@complex $own:ident) => { None };
    (@complex $own:ident Complex) => { Some(&$own) };
    (@complex $own:ident $other:ident) => { Some(&$other) };
    (@gradient $operands:tt) => { $crate::elementwise_op::Gradient::zero() };
    (@gradient [$($operand:ident),*] |$y:ident, $g:ident| [$($gradient:expr),*]) => {
        $crate::elementwise_op::Gradient::new([$(stringify!($gradient)),*].len(), &|values, nth| {
            #[allow(unused_variables)]
            let &[$($operand,)* $y, $g] = values else { unreachable!("a gradient has other operands") };
            [$(&(|| $gradient) as &dyn Fn() -> _),*][nth]()
        })
    };
}

elementwise_ops! {
    /// The operand itself.
    pub COPY = "copy", Move + Complex, |x| x => |y, g| [g];
}
