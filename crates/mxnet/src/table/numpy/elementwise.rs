//! Elementwise functions, of arrays that broadcast or of an array and a number.

use std::f64::consts::LN_2;

use ndweave_array::elementwise::binary::{self, *};
use ndweave_array::elementwise::unary::*;
use ndweave_array::elementwise::{Arg, ElementwiseOp, WHERE};
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::{Array, autograd, elementwise_ops};
use ndweave_kernel::Binary;
use ndweave_layout::{DType, Dims, Result, Scalar, ensure, rules};

use super::{common, of_all, promote};
use crate::arithmetic::{finish, scalar_beside};
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::elementwise::alike;
use crate::table::{DATA, PAIR};
use crate::{Meta, Operator};

type Names = &'static [&'static str];

const X: Names = &["x"];
const X1_X2: Names = &["x1", "x2"];

elementwise_ops! {
    TIMES_POWER_OF_TWO = "ldexp", Float, |a, b| a * b.constant(2.0).binary(Binary::Pow, b)
        => |y, g| [g * b.constant(2.0).binary(Binary::Pow, b), g * y * LN_2];
}

attributes! {
    WithNumber { scalar: Scalar = "1", is_int: bool = "True" }
    Around { decimals: i64 = "0" }
    NanToNum { _copy as "copy": bool = "True", nan: f64 = "0", posinf: Option<f64> = "None", neginf: Option<f64> = "None" }
    OneNumber { scalar: Scalar = "0" }
    TwoNumbers { x: f64 = "0", y: f64 = "0" }
}

macro_rules! functions {
    ($($name:literal $(| $alias:literal)? $op:ident),* $(,)?) => {
        &[$((&[concat!("_npi_", $name) $(, concat!("_npi_", $alias))?], &$op, concat!("NumPy's `", $name, "`."))),*]
    };
}

const FUNCTIONS: &[(Names, &ElementwiseOp, &str)] = functions![
    "absolute" | "abs" ABS, "negative" NEG, "sign" SIGN, "square" SQUARE, "reciprocal" RECIPROCAL,
    "sqrt" SQRT, "cbrt" CBRT, "floor" FLOOR, "ceil" CEIL, "trunc" TRUNC, "fix" TRUNC, "rint" ROUND,
    "exp" EXP, "expm1" EXPM1, "log" LOG, "log2" LOG2, "log10" LOG10, "log1p" LOG1P,
    "sin" SIN, "cos" COS, "tan" TAN, "arcsin" ASIN, "arccos" ACOS, "arctan" ATAN,
    "sinh" SINH, "cosh" COSH, "tanh" TANH, "arcsinh" ASINH, "arccosh" ACOSH, "arctanh" ATANH,
    "degrees" DEGREES, "radians" RADIANS, "isnan" IS_NAN, "isinf" IS_INFINITE, "isfinite" IS_FINITE,
    "logical_not" LOGICAL_NOT,
];

/// A function of two operands, with its names for two arrays, for a number second and for a number
/// first. MXNet lacks some of the last two.
struct Pairwise {
    names: [Names; 3],
    inputs: Names,
    op: &'static ElementwiseOp,
    summary: &'static str,
}

macro_rules! pairwise {
    ($($name:literal $op:ident $inputs:ident [$($second:literal)?] [$($first:literal)?]),* $(,)?) => {
        &[$(Pairwise {
            names: [
                &[concat!("_npi_", $name)],
                &[$(concat!("_npi_", $name, $second))?],
                &[$(concat!("_npi_r", $name, $first))?],
            ],
            inputs: $inputs,
            op: &$op,
            summary: concat!("NumPy's `", $name, "`."),
        }),*]
    };
}

const PAIRWISE: &[Pairwise] = pairwise![
    "add" ADD PAIR ["_scalar"] [],
    "subtract" SUB PAIR ["_scalar"] ["_scalar"],
    "multiply" MUL PAIR ["_scalar"] [],
    "true_divide" DIV PAIR ["_scalar"] ["_scalar"],
    "mod" REM PAIR ["_scalar"] ["_scalar"],
    "power" POW PAIR ["_scalar"] ["_scalar"],
    "copysign" COPY_SIGN PAIR ["_scalar"] ["_scalar"],
    "ldexp" TIMES_POWER_OF_TWO PAIR ["_scalar"] ["_scalar"],
    "arctan2" ATAN2 X1_X2 ["_scalar"] ["_scalar"],
    "hypot" HYPOT X1_X2 [] [],
    "equal" EQ PAIR ["_scalar"] [],
    "not_equal" NE PAIR ["_scalar"] [],
    "greater" GT PAIR ["_scalar"] [],
    "greater_equal" GE PAIR ["_scalar"] [],
    "less" LT PAIR ["_scalar"] [],
    "less_equal" LE PAIR ["_scalar"] [],
    "bitwise_and" BITAND PAIR ["_scalar"] [],
    "bitwise_or" BITOR PAIR ["_scalar"] [],
    "bitwise_xor" BITXOR PAIR ["_scalar"] [],
];

/// The dtype that an op gives for operands that promote to `promoted`.
fn result_dtype(op: &ElementwiseOp, promoted: DType) -> Result<DType> {
    let result = op.typing.resolve(promoted)?.result;
    Ok(match result.is_float() {
        true => super::float(promoted),
        false => result,
    })
}

fn resulting(op: &ElementwiseOp, operands: Meta) -> Result<Meta> {
    let dtype = operands.dtype.map(|it| result_dtype(op, it)).transpose()?;
    Ok(Meta { dtype, ..operands })
}

fn broadcast(x: &[Meta]) -> Result<Meta> {
    of_all(x, |shapes| {
        (shapes.iter()).try_fold(Dims::new(), |all, next| rules::broadcast(&all, next))
    })
}

impl WithNumber {
    /// A saved graph holds every number as a float, and says which were integers. It says so wrongly
    /// of a number on the left, so a bitwise op takes any whole number as one.
    fn value(&self, op: &ElementwiseOp) -> Scalar {
        let is_bitwise = op.typing.resolve(DType::F32).is_err();
        match (self.is_int || is_bitwise) && self.scalar.to_f64().fract() == 0.0 {
            true => scalar_beside(DType::I64, self.scalar),
            false => self.scalar.to_f64().into(),
        }
    }

    /// What an array promotes to beside the number.
    fn promoted(&self, op: &ElementwiseOp, array: DType) -> DType {
        let makes_floats = result_dtype(op, DType::I64).is_ok_and(DType::is_float);
        match self.value(op) {
            _ if array.is_float() || makes_floats => array,
            Scalar::Float(_) => DType::F64,
            _ if array == DType::Bool => DType::I64,
            _ => array,
        }
    }
}

impl Pairwise {
    fn definitions(&'static self) -> impl Iterator<Item = Operator> {
        let op = self.op;
        let apply = move |args: [Arg<'_>; 2], promoted, out: Option<&Array>| {
            finish(binary::call(op, &args)?, result_dtype(op, promoted)?, out)
        };
        let of_arrays = define(self.names[0], self.inputs, self.summary).elementwise(
            move |_: &(), x| resulting(op, broadcast(x)?),
            move |_, x, out| {
                let promoted = promote(x[0].dtype(), x[1].dtype());
                apply([Arg::Array(x[0]), Arg::Array(x[1])], promoted, out)
            },
        );
        let with_number = move |place: usize| {
            define(self.names[2 - place], DATA, self.summary).elementwise(
                move |a: &WithNumber, x| {
                    resulting(op, x[0].clone().retyped(|it| a.promoted(op, it)))
                },
                move |a, x, out| {
                    let mut args = [Arg::Array(x[0]); 2];
                    args[place] = Arg::Scalar(a.value(op));
                    apply(args, a.promoted(op, x[0].dtype()), out)
                },
            )
        };
        let forms = [of_arrays, with_number(1), with_number(0)].into_iter();
        forms.filter(|operator| !operator.names.is_empty())
    }
}

fn integers(x: Meta) -> Result<Meta> {
    if let Some(dtype) = x.dtype {
        ensure!(
            dtype.is_integer(),
            DType,
            "it needs integers, not {dtype}; convert them with `astype`"
        );
    }
    Ok(x)
}

fn lcm(a: &Array, b: &Array) -> Result<Array> {
    let (a, b) = (autograd::constant(a)?, autograd::constant(b)?);
    let (mut divisor, mut rest) = (a.abs()?, b.abs()?);
    // Euclid's algorithm takes fewer than three steps for every two bits.
    for _ in 0..12 * a.dtype().promote(b.dtype()).size() + 1 {
        (divisor, rest) = (rest.eq(0)?.select(&divisor, &rest)?, divisor.rem(&rest)?);
    }
    a.floor_divide(&divisor)?.mul(b)?.abs()
}

fn around(a: &Around, x: &[&Array], _: &[usize]) -> Result<Array> {
    let scale = 10f64.powi(a.decimals.unsigned_abs().min(308) as i32);
    let wide = || x[0].clone().into_dtype(working_dtype(x[0].dtype()));
    match a.decimals {
        0.. if !x[0].dtype().is_float() => Ok(x[0].clone()),
        0.. => wide()?.mul(scale)?.round()?.div(scale),
        _ => wide()?.div(scale)?.round()?.mul(scale),
    }
}

fn nan_to_num(a: &NanToNum, x: &[&Array], _: &[usize]) -> Result<Array> {
    let (x, dtype) = (x[0], x[0].dtype());
    if !dtype.is_float() {
        return Ok(x.clone());
    }
    // The greatest finite float comes just before infinity.
    let most = Scalar::from_bits(Scalar::from(f64::INFINITY).to_bits(dtype) - 1, dtype).to_f64();
    let finite = x.eq(f64::INFINITY)?.select(a.posinf.unwrap_or(most), x)?;
    let finite = (x.eq(f64::NEG_INFINITY)?).select(a.neginf.unwrap_or(-most), &finite)?;
    x.is_nan()?.select(a.nan, &finite)
}

fn where_rule<A>(_: &A, x: &[Meta]) -> Result<Meta> {
    let dtype = common(&x[1..]);
    broadcast(x).map(|meta| Meta { dtype, ..meta })
}

/// `where`, with a number at `place` among the two values.
fn where_with_number(names: Names, inputs: Names, place: usize) -> Operator {
    define(
        names,
        inputs,
        "NumPy's `where`, with a number as one of the values.",
    )
    .elementwise(where_rule, move |a: &OneNumber, x, out| {
        let mut args = [Arg::Array(x[0]), Arg::Array(x[1]), Arg::Array(x[1])];
        args[1 + place] = Arg::Scalar(scalar_beside(x[1].dtype(), a.scalar));
        finish(WHERE.with(&args)?, x[1].dtype(), out)
    })
}

pub(super) fn definitions() -> Vec<Operator> {
    let function = |&(names, op, summary): &(Names, &'static ElementwiseOp, &'static str)| {
        define(names, X, summary).elementwise(
            move |_: &(), x| resulting(op, x[0].clone()),
            move |_, x, out| {
                finish(
                    op.with(&[Arg::Array(x[0])])?,
                    result_dtype(op, x[0].dtype())?,
                    out,
                )
            },
        )
    };
    let truths = |_: &(), x: &[Meta]| Ok(x[0].clone().of(DType::Bool));
    let others = [
        define(&["_npi_bitwise_not"], X, "NumPy's `invert`.").one(
            |_: &(), x| resulting(&INVERT, x[0].clone()),
            |_, x, _| x[0].invert(),
        ),
        define(&["_npi_isposinf"], X, "NumPy's `isposinf`.")
            .one(truths, |_, x, _| x[0].eq(f64::INFINITY)),
        define(&["_npi_isneginf"], X, "NumPy's `isneginf`.")
            .one(truths, |_, x, _| x[0].eq(f64::NEG_INFINITY)),
        define(&["_npi_around"], X, "NumPy's `around`.").one(alike, around),
        define(
            &["_npi_nan_to_num"],
            DATA,
            "NumPy's `nan_to_num`, always as a copy.",
        )
        .one(alike, nan_to_num),
        define(&["_npi_lcm"], PAIR, "NumPy's `lcm`.").one(
            |_: &(), x| integers(broadcast(x)?),
            |_, x, _| lcm(x[0], x[1]),
        ),
        define(&["_npi_lcm_scalar"], DATA, "NumPy's `lcm`.").one(
            |_: &WithNumber, x| integers(x[0].clone()),
            |a, x, _| lcm(x[0], &x[0].full_like(scalar_beside(DType::I64, a.scalar))?),
        ),
        define(
            &["_npi_where"],
            &["condition", "x", "y"],
            "NumPy's `where`.",
        )
        .elementwise(where_rule, |_: &(), x, out| {
            finish(
                WHERE.with(&[x[0], x[1], x[2]].map(Arg::Array))?,
                promote(x[1].dtype(), x[2].dtype()),
                out,
            )
        }),
        where_with_number(&["_npi_where_lscalar"], &["condition", "x"], 0),
        where_with_number(&["_npi_where_rscalar"], &["condition", "y"], 1),
        define(
            &["_npi_where_scalar2"],
            &["condition"],
            "NumPy's `where`, between two numbers.",
        )
        .one(
            |_: &TwoNumbers, x| Ok(x[0].clone().of(DType::F32)),
            |a, x, _| x[0].select(a.x, a.y),
        ),
    ];
    let pairwise = PAIRWISE.iter().flat_map(Pairwise::definitions);
    FUNCTIONS
        .iter()
        .map(function)
        .chain(pairwise)
        .chain(others)
        .collect()
}
