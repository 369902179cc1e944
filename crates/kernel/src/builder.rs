//! Builds the IR of a fused kernel from ordinary Rust expressions.

use std::cell::RefCell;
use std::f64::consts::PI;
use std::ops;

use ndweave_layout::{DType, Scalar};
use smallvec::SmallVec;

use crate::{Binary, Compare, Function, Node, NodeId, Op, Output, Part, Program, Reduce, Unary};

/// Collects the nodes of a [`Program`]. A node that is asked for twice is made once.
///
/// ```
/// use ndweave_kernel::{Builder, Function};
/// use ndweave_layout::DType;
///
/// let builder = Builder::default();
/// let x = builder.input(DType::F32);
/// builder.output(1.0 / (1.0 + (-x).call(Function::Exp)), None);
/// assert_eq!(builder.finish().nodes.len(), 6);
/// ```
#[derive(Default)]
pub struct Builder(RefCell<Program>);

impl Builder {
    /// Adds an input.
    pub fn input(&self, dtype: DType) -> Value<'_> {
        let mut program = self.0.borrow_mut();
        let op = Op::Input(program.inputs.len());
        program.inputs.push(dtype);
        program.nodes.push(Node { op, dtype });
        Value {
            builder: self,
            id: program.nodes.len() - 1,
            dtype,
        }
    }

    /// Adds an output.
    pub fn output(&self, value: Value<'_>, reduce: Option<Reduce>) {
        self.0.borrow_mut().outputs.push(Output {
            node: value.id,
            reduce,
        });
    }

    /// Copies in the nodes of `program`, fed by `inputs`, and returns its first output's node.
    pub fn inline<'a>(&'a self, program: &Program, inputs: &[Value<'a>]) -> Value<'a> {
        let mut values = SmallVec::<[Value<'a>; 8]>::new();
        for node in &program.nodes {
            values.push(match node.op {
                Op::Input(input) => inputs[input],
                op => self.node(op.map_operands(|operand| values[operand].id), node.dtype),
            });
        }
        values[program.outputs[0].node]
    }

    /// The finished program.
    pub fn finish(self) -> Program {
        self.0.into_inner()
    }

    pub(crate) fn node(&self, op: Op, dtype: DType) -> Value<'_> {
        let (nodes, node) = (&mut self.0.borrow_mut().nodes, Node { op, dtype });
        // An identical node can only come after the operands, so the search starts there.
        let first = op.operands().max().map_or(0, |operand| operand + 1);
        let id = (first..nodes.len())
            .find(|&id| nodes[id] == node)
            .unwrap_or_else(|| {
                nodes.push(node);
                nodes.len() - 1
            });
        Value {
            builder: self,
            id,
            dtype,
        }
    }
}

/// A node of the program being built. Rust's operators on it add nodes.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    builder: &'a Builder,
    pub(crate) id: NodeId,
    dtype: DType,
}

/// A [`Value`], or a literal that takes the dtype of the value beside it.
pub trait IntoValue<'a> {
    /// The node, with literals converted to the dtype of `like`.
    fn beside(self, like: Value<'a>) -> Value<'a>;
}

impl<'a> IntoValue<'a> for Value<'a> {
    fn beside(self, like: Self) -> Self {
        debug_assert_eq!(self.dtype, like.dtype);
        self
    }
}

impl<'a> IntoValue<'a> for f64 {
    fn beside(self, like: Value<'a>) -> Value<'a> {
        like.constant(self)
    }
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident($a:ident, $b:ident) = $op:ident($x:ident, $y:ident);)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(self, other: impl IntoValue<'a>) -> Self {
            let ($a, $b) = (self.id, other.beside(self).id);
            self.builder.node(Op::Compare(Compare::$op, $x, $y), DType::Bool)
        }
    )*};
}

impl<'a> Value<'a> {
    /// The value's dtype.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// A literal of this value's dtype.
    #[must_use]
    pub fn constant(self, value: f64) -> Self {
        let real = self.dtype.to_real();
        let bits = Scalar::Float(value).to_bits(real);
        self.builder.node(Op::Const(bits), real).cast(self.dtype)
    }

    /// The value converted to `dtype`.
    #[must_use]
    pub fn cast(self, dtype: DType) -> Self {
        if dtype == self.dtype {
            self
        } else {
            self.builder.node(Op::Cast(self.id), dtype)
        }
    }

    /// Applies an exact operation.
    #[must_use]
    pub fn unary(self, op: Unary) -> Self {
        let rounds = !matches!(op, Unary::Neg | Unary::Abs | Unary::Sqrt);
        let dtype = match op {
            _ if rounds && !self.dtype.is_inexact() => return self,
            Unary::Abs => self.dtype.to_real(),
            _ => self.dtype,
        };
        self.builder.node(Op::Unary(op, self.id), dtype)
    }

    /// A part of the value, whether that is complex or not.
    #[must_use]
    pub fn part(self, part: Part) -> Self {
        match part {
            _ if self.dtype.is_complex() => {
                (self.builder).node(Op::Part(part, self.id), self.dtype.to_real())
            }
            Part::Real => self,
            Part::Imaginary => self.constant(0.0),
        }
    }

    /// The real part.
    #[must_use]
    pub fn real(self) -> Self {
        self.part(Part::Real)
    }

    /// The imaginary part.
    #[must_use]
    pub fn imag(self) -> Self {
        self.part(Part::Imaginary)
    }

    /// The complex value of which this wide float is the real part.
    #[must_use]
    pub fn with_imag(self, imag: Self) -> Self {
        (self.builder).node(
            Op::Complex(self.id, imag.beside(self).id),
            self.dtype.to_complex(),
        )
    }

    /// The conjugate. A real value is its own.
    #[must_use]
    pub fn conj(self) -> Self {
        match self.dtype.is_complex() {
            true => self.real().with_imag(-self.imag()),
            false => self,
        }
    }

    /// The magnitude of this float, with the sign of `other`.
    #[must_use]
    pub fn copysign(self, other: impl IntoValue<'a>) -> Self {
        self.binary(Binary::CopySign, other)
    }

    /// Whether this float's sign bit is set, as it is in -0 and in some NaNs.
    #[must_use]
    pub fn is_sign_negative(self) -> Self {
        self.constant(1.0).copysign(self).lt(0.0)
    }

    /// The angle of the point (`x`, `self`), from -π to π.
    #[must_use]
    pub fn atan2(self, x: Self) -> Self {
        let (height, width) = (self.abs(), x.abs());
        // `0 / 0` and `inf / inf` would be NaN. IEEE 754 gives them the slopes 0 and 1.
        let slope = (height.eq(width)).select(height.ne(0.0).cast(self.dtype), height / width);
        let angle = slope.call(Function::Atan);
        x.is_sign_negative()
            .select(PI - angle, angle)
            .copysign(self)
    }

    /// The element of `dtype` at this `uint64` address. See [`Unary::Load`].
    #[must_use]
    pub fn load(self, dtype: DType) -> Self {
        debug_assert_eq!(self.dtype, DType::U64);
        self.builder.node(Op::Unary(Unary::Load, self.id), dtype)
    }

    /// Applies a function.
    #[must_use]
    pub fn call(self, function: Function) -> Self {
        self.builder
            .node(Op::Function(function, self.id), self.dtype)
    }

    /// Applies an operation to this value and another.
    #[must_use]
    pub fn binary(self, op: Binary, other: impl IntoValue<'a>) -> Self {
        self.builder
            .node(Op::Binary(op, self.id, other.beside(self).id), self.dtype)
    }

    /// The absolute value.
    #[must_use]
    pub fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    /// The greater of the two, or NaN.
    #[must_use]
    pub fn max(self, other: impl IntoValue<'a>) -> Self {
        self.binary(Binary::Max, other)
    }

    /// The lesser of the two, or NaN.
    #[must_use]
    pub fn min(self, other: impl IntoValue<'a>) -> Self {
        self.binary(Binary::Min, other)
    }

    comparisons! {
        /// `self == other`.
        eq(a, b) = Eq(a, b);
        /// `self != other`.
        ne(a, b) = Ne(a, b);
        /// `self < other`.
        lt(a, b) = Lt(a, b);
        /// `self <= other`.
        le(a, b) = Le(a, b);
        /// `self > other`.
        gt(a, b) = Lt(b, a);
        /// `self >= other`.
        ge(a, b) = Le(b, a);
    }

    /// Whether the value is NaN.
    #[must_use]
    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    /// `yes` where this `bool` is true, and otherwise `no`.
    #[must_use]
    pub fn select(self, yes: Self, no: impl IntoValue<'a>) -> Self {
        debug_assert_eq!(self.dtype, DType::Bool);
        self.builder
            .node(Op::Select(self.id, yes.id, no.beside(yes).id), yes.dtype)
    }
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'a, T: IntoValue<'a>> ops::$trait<T> for Value<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }

        impl<'a> ops::$trait<Value<'a>> for f64 {
            type Output = Value<'a>;

            fn $method(self, other: Value<'a>) -> Value<'a> {
                other.constant(self).binary(Binary::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    Rem rem Rem,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
}
