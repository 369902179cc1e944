//! Elementwise operators with MXNet's dtypes: the result has the dtype of the arrays, be it a
//! comparison, a quotient of integers or a product with a fraction.

use ndweave_array::elementwise::binary::{self, *};
use ndweave_array::elementwise::unary::{LOGICAL_NOT, inversion};
use ndweave_array::elementwise::{Arg, Call, ElementwiseOp};
use ndweave_array::{Array, elementwise_ops};
use ndweave_layout::{DType, Result, Scalar};

use crate::Attr;
use crate::label::{self, OperatorLabel};

/// The dtype of arithmetic between an array and a number.
#[inline]
pub(crate) fn dtype_with_scalar(dtype: DType, scalar: Scalar) -> DType {
    match (dtype, scalar) {
        (DType::Bool, Scalar::Float(_)) => DType::F32,
        (DType::Bool, Scalar::Int(_) | Scalar::UInt(_)) => DType::I64,
        _ => dtype,
    }
}

/// A number takes the array's dtype, so beside integers it loses its fraction.
#[inline]
pub(crate) fn scalar_beside(dtype: DType, scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::Float(value) if dtype.is_integer() && value.abs() < i64::MAX as f64 => {
            Scalar::Int(value as i64)
        }
        _ => scalar,
    }
}

/// Runs a call with `dtype` as its result, into `out` or else into the array that it returns.
#[inline]
pub(crate) fn finish(
    mut call: Call<'_>,
    dtype: DType,
    out: Option<&Array>,
) -> Result<Option<Array>> {
    (call.types.promoted.in_mxnet()).map_err(|error| error.named(call.name()))?;
    call.types.result = dtype;
    // The result is truncated to an integer, so it is computed in `float64`. In `float32`, tanh(10)
    // would round to 1 and not truncate to 0.
    if dtype.is_integer() && call.types.compute.is_float() {
        call.types.compute = DType::F64;
    }
    match out {
        Some(out) => call.write_to_out(out).map(|()| None),
        None => call.evaluate().map(Some),
    }
}

/// Applies an elementwise op of one array.
#[inline]
pub fn unary(
    op: &'static ElementwiseOp,
    array: &Array,
    out: Option<&Array>,
) -> Result<Option<Array>> {
    finish(op.with(&[Arg::Array(array)])?, array.dtype(), out)
}

/// Python's `~`. Comparisons give floats, so for those it is the logical operator.
pub fn invert(array: &Array, out: Option<&Array>) -> Result<Option<Array>> {
    unary(
        if array.dtype().is_float() {
            &LOGICAL_NOT
        } else {
            inversion(array.dtype())
        },
        array,
        out,
    )
}

/// An operation on two operands, and the names that it has in the table.
pub struct Arithmetic {
    /// The function in `nd` that takes arrays and numbers alike.
    pub name: &'static str,
    /// What it computes.
    pub summary: &'static str,
    op: &'static ElementwiseOp,
    /// The op for floats. It differs for the bitwise operators, which act as logical ones there
    /// because MXNet's comparisons give floats.
    on_floats: &'static ElementwiseOp,
    pub(crate) broadcast: &'static [&'static str],
    pub(crate) same_shape: &'static [&'static str],
    pub(crate) scalar: &'static [&'static str],
    pub(crate) reversed_scalar: &'static [&'static str],
}

impl Arithmetic {
    /// Computes into `out`, or else into the array that it returns. One operand may be a number.
    #[inline]
    pub fn apply(
        &self,
        left: Arg<'_>,
        right: Arg<'_>,
        out: Option<&Array>,
    ) -> Result<Option<Array>> {
        self.apply_labelled(left, right, out, false)
    }

    /// As `apply_as`, and labels the tape with the operator of the table that does the same.
    #[inline]
    pub(crate) fn apply_labelled(
        &self,
        left: Arg<'_>,
        right: Arg<'_>,
        out: Option<&Array>,
        is_same_shape_form: bool,
    ) -> Result<Option<Array>> {
        let trace = label::begin(
            left.array().into_iter().chain(right.array()),
            out.is_some(),
            true,
        );
        let result = self.apply_as(left, right, out, is_same_shape_form)?;
        let inputs = left.array().into_iter().chain(right.array());
        let is_changed = |out| label::may_change_result(inputs, out, true);
        if let Some(trace) = trace.filter(|_| !out.is_some_and(is_changed)) {
            let (names, scalar) = match (left, right) {
                (_, Arg::Scalar(scalar)) => (self.scalar, Some(scalar)),
                (Arg::Scalar(scalar), _) => (self.with_scalar_first(), Some(scalar)),
                _ => (self.broadcast, None),
            };
            let attributes = scalar.map(|scalar| Some(Attr::Number(scalar)));
            trace.finish(
                OperatorLabel::table(names[0], attributes.as_slice()),
                result.iter().chain(out),
            );
        }
        Ok(result)
    }

    /// The operator for a number and an array, in that order, if even its gradient is the same.
    pub(crate) fn exactly_reversed(&self) -> Option<&'static str> {
        let commutes = [&PLUS, &TIMES].iter().any(|&it| std::ptr::eq(self, it));
        let names = if commutes {
            self.scalar
        } else {
            self.reversed_scalar
        };
        names.first().copied()
    }

    /// The operator for a number and an array, in that order.
    fn with_scalar_first(&self) -> &'static [&'static str] {
        let mirrors = [(&GREATER, &LESSER), (&GREATER_EQUAL, &LESSER_EQUAL)];
        let mut pairs = mirrors.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        match pairs.find(|(it, _)| std::ptr::eq(self, *it)) {
            _ if !self.reversed_scalar.is_empty() => self.reversed_scalar,
            mirror => mirror.map_or(self.scalar, |(_, mirror)| mirror.scalar),
        }
    }

    #[inline]
    pub(crate) fn apply_as(
        &self,
        left: Arg<'_>,
        right: Arg<'_>,
        out: Option<&Array>,
        is_same_shape_form: bool,
    ) -> Result<Option<Array>> {
        match left.array().is_some_and(Array::is_sparse)
            || right.array().is_some_and(Array::is_sparse)
        {
            true => self.apply_sparse([left, right], out, is_same_shape_form),
            false => self.compute(left, right, out),
        }
    }

    #[inline]
    pub(crate) fn compute(
        &self,
        left: Arg<'_>,
        right: Arg<'_>,
        out: Option<&Array>,
    ) -> Result<Option<Array>> {
        let beside = |array: &Array, scalar| {
            (
                Arg::Scalar(scalar_beside(array.dtype(), scalar)),
                dtype_with_scalar(array.dtype(), scalar),
            )
        };
        let (args, dtype) = match (left, right) {
            (Arg::Array(a), Arg::Array(b)) => ([left, right], a.dtype().promote(b.dtype())),
            (Arg::Array(array), Arg::Scalar(scalar)) => {
                let (right, dtype) = beside(array, scalar);
                ([left, right], dtype)
            }
            (Arg::Scalar(scalar), Arg::Array(array)) => {
                let (left, dtype) = beside(array, scalar);
                // At a tie the first gets the gradient, and in MXNet that is always the array.
                let chooses = [&MAXIMUM, &MINIMUM]
                    .iter()
                    .any(|&one| std::ptr::eq(one, self.op));
                (
                    if chooses {
                        [right, left]
                    } else {
                        [left, right]
                    },
                    dtype,
                )
            }
            _ => ([left, right], DType::F32),
        };
        let op = if dtype.is_float() {
            self.on_floats
        } else {
            self.op
        };
        binary::call(op, &args)
            .and_then(|call| finish(call, dtype, out))
            .map_err(|error| error.named(self.name))
    }
}

/// The operation that applies this op to floats.
pub(crate) fn on_floats(op: &'static ElementwiseOp) -> Option<&'static Arithmetic> {
    let op = if std::ptr::eq(op, &DIV) {
        &TRUNCATING_DIV
    } else {
        op
    };
    ALL.iter().copied().find(|it| std::ptr::eq(it.op, op))
}

elementwise_ops! {
    TRUNCATING_DIV = "div", Arithmetic, |a, b| a / b => |y, g| [g / b, -(g / b) * (a / b)];
}

macro_rules! arithmetic {
    ($($static:ident = $name:literal, $op:path $(| $on_floats:path)?, $summary:literal,
        $broadcast:expr, $same_shape:expr, $scalar:expr, $reversed:expr;)*) => {
        $(
            #[doc = $summary]
            pub static $static: Arithmetic = Arithmetic {
                name: $name,
                summary: $summary,
                op: &$op,
                on_floats: [$(&$on_floats,)? &$op][0],
                broadcast: &$broadcast,
                same_shape: &$same_shape,
                scalar: &$scalar,
                reversed_scalar: &$reversed,
            };
        )*

        /// Every operation.
        pub static ALL: &[&Arithmetic] = &[$(&$static),*];
    };
}

arithmetic! {
    PLUS = "add", ADD, "The elementwise sum.",
        ["broadcast_add", "broadcast_plus"], ["elemwise_add", "_Plus", "_add", "_plus", "_grad_add"], ["_plus_scalar", "_PlusScalar"], [];
    MINUS = "subtract", SUB, "The elementwise difference.",
        ["broadcast_sub", "broadcast_minus"], ["elemwise_sub", "_Minus", "_minus", "_sub"],
        ["_minus_scalar", "_MinusScalar"], ["_rminus_scalar", "_RMinusScalar"];
    TIMES = "multiply", MUL, "The elementwise product.",
        ["broadcast_mul"], ["elemwise_mul", "_Mul", "_mul"], ["_mul_scalar", "_MulScalar"], [];
    DIVIDE = "divide", TRUNCATING_DIV, "The elementwise quotient. Between integers it truncates, and a divisor of 0 gives 0.",
        ["broadcast_div"], ["elemwise_div", "_Div", "_div"], ["_div_scalar", "_DivScalar"], ["_rdiv_scalar", "_RDivScalar"];
    DIVIDE_DOWN = "floor_divide", FLOOR_DIVIDE, "The elementwise quotient, rounded down.",
        ["_floor_divide"], [], ["_floor_divide_scalar"], ["_rfloor_divide_scalar"];
    MODULO = "modulo", REM, "The elementwise remainder, with the sign of the divisor.",
        ["broadcast_mod"], ["_mod", "_Mod"], ["_mod_scalar", "_ModScalar"], ["_rmod_scalar", "_RModScalar"];
    POWER = "power", POW, "The elementwise power.",
        ["broadcast_power"], ["_power", "_Power"], ["_power_scalar", "_PowerScalar"], ["_rpower_scalar", "_RPowerScalar"];
    GREATEST = "maximum", MAXIMUM, "The greater of each pair, or NaN.",
        ["broadcast_maximum"], ["_maximum", "_Maximum"], ["_maximum_scalar", "_MaximumScalar"], [];
    LEAST = "minimum", MINIMUM, "The lesser of each pair, or NaN.",
        ["broadcast_minimum"], ["_minimum", "_Minimum"], ["_minimum_scalar", "_MinimumScalar"], [];
    HYPOTENUSE = "hypot", HYPOT, "The square root of the sum of each pair's squares.",
        ["broadcast_hypot"], ["_hypot", "_Hypot"], ["_hypot_scalar", "_HypotScalar"], [];
    EQUAL = "equal", EQ, "1 where the two are equal, and 0 elsewhere.",
        ["broadcast_equal"], ["_equal", "_Equal"], ["_equal_scalar", "_EqualScalar"], [];
    NOT_EQUAL = "not_equal", NE, "1 where the two differ, and 0 elsewhere.",
        ["broadcast_not_equal"], ["_not_equal", "_Not_Equal"], ["_not_equal_scalar", "_NotEqualScalar"], [];
    GREATER = "greater", GT, "1 where the first is greater, and 0 elsewhere.",
        ["broadcast_greater"], ["_greater", "_Greater"], ["_greater_scalar", "_GreaterScalar"], [];
    GREATER_EQUAL = "greater_equal", GE, "1 where the first is greater or equal, and 0 elsewhere.",
        ["broadcast_greater_equal"], ["_greater_equal", "_Greater_Equal"], ["_greater_equal_scalar", "_GreaterEqualScalar"], [];
    LESSER = "lesser", LT, "1 where the first is less, and 0 elsewhere.",
        ["broadcast_lesser"], ["_lesser", "_Lesser"], ["_lesser_scalar", "_LesserScalar"], [];
    LESSER_EQUAL = "lesser_equal", LE, "1 where the first is less or equal, and 0 elsewhere.",
        ["broadcast_lesser_equal"], ["_lesser_equal", "_Lesser_Equal"], ["_lesser_equal_scalar", "_LesserEqualScalar"], [];
    BOTH = "logical_and", LOGICAL_AND, "1 where neither is zero, and 0 elsewhere.",
        ["broadcast_logical_and"], ["_logical_and", "_Logical_And"], ["_logical_and_scalar", "_LogicalAndScalar"], [];
    EITHER = "logical_or", LOGICAL_OR, "1 where either is not zero, and 0 elsewhere.",
        ["broadcast_logical_or"], ["_logical_or", "_Logical_Or"], ["_logical_or_scalar", "_LogicalOrScalar"], [];
    ONE_OF = "logical_xor", LOGICAL_XOR, "1 where exactly one is zero, and 0 elsewhere.",
        ["broadcast_logical_xor"], ["_logical_xor", "_Logical_Xor"], ["_logical_xor_scalar", "_LogicalXorScalar"], [];
    AND = "bitwise_and", BITAND | LOGICAL_AND, "The bits set in both. For floats, which comparisons give, `logical_and`.",
        ["_bitwise_and"], [], ["_bitwise_and_scalar"], [];
    OR = "bitwise_or", BITOR | LOGICAL_OR, "The bits set in either. For floats, which comparisons give, `logical_or`.",
        ["_bitwise_or"], [], ["_bitwise_or_scalar"], [];
    XOR = "bitwise_xor", BITXOR | LOGICAL_XOR, "The bits set in exactly one. For floats, which comparisons give, `logical_xor`.",
        ["_bitwise_xor"], [], ["_bitwise_xor_scalar"], [];
}
