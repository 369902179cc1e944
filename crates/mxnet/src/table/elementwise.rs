//! Elementwise operators.

use ndweave_array::elementwise::WHERE;
use ndweave_array::elementwise::binary::CLIP;
use ndweave_array::elementwise::unary::*;
use ndweave_array::elementwise::{Arg, COPY, ElementwiseOp, Types};
use ndweave_array::nn::SMOOTH_L1;
use ndweave_array::nn::activation::HARD_SIGMOID;
use ndweave_array::{Array, Storage, elementwise_ops};
use ndweave_kernel::Unary;
use ndweave_layout::{
    AxisSet, DType, Dim, Dims, Extent, PartialShape, Result, Scalar, error, rules,
};

use super::{DATA, PAIR};
use crate::arithmetic::{self, Arithmetic, dtype_with_scalar, finish, scalar_beside};
use crate::attribute::attributes;
use crate::operator::define;
use crate::{Arity, Meta, Operator};

elementwise_ops! {
    pub(super) ROUND_HALF_AWAY = "round", Arithmetic, |x| {
        let whole = x.unary(Unary::Trunc);
        // Twice the fraction truncates to the step that is needed: -1, 0 or 1.
        let step = ((x - whole) * 2.0).unary(Unary::Trunc);
        step.abs().eq(1.0).select(whole + step, whole)
    };
    ROUND_HALF_DOWN = "rint", Arithmetic, |x| {
        let (below, above) = (x.unary(Unary::Floor), x.unary(Unary::Ceil));
        (x - below).le(above - x).select(below, above)
    };
}

/// The names of a function of one array, its op and its summary.
type Function = (
    &'static [&'static str],
    &'static ElementwiseOp,
    &'static str,
);

const FUNCTIONS: &[Function] = &[
    (&["softsign"], &SOFTSIGN, "`x / (1 + |x|)`."),
    (&["erf"], &ERF, "The error function."),
    (&["erfinv"], &ERFINV, "The inverse error function."),
    (&["gamma"], &GAMMA, "The gamma function."),
    (
        &["gammaln"],
        &LGAMMA,
        "The logarithm of the absolute value of the gamma function.",
    ),
    (
        &["logical_not"],
        &LOGICAL_NOT,
        "1 where the value is zero, and 0 elsewhere.",
    ),
    (
        &["_contrib_isnan", "isnan"],
        &IS_NAN,
        "1 where the value is NaN, and 0 elsewhere.",
    ),
    (
        &["_contrib_isinf", "isinf"],
        &IS_INFINITE,
        "1 where the value is infinite, and 0 elsewhere.",
    ),
    (
        &["_contrib_isfinite", "isfinite"],
        &IS_FINITE,
        "1 where the value is neither infinite nor NaN, and 0 elsewhere.",
    ),
];

/// Those that are methods too. If they keep zeros, they keep sparse storage.
const METHODS: &[Function] = &[
    (&["abs"], &ABS, "The absolute value."),
    (&["sign"], &SIGN, "The sign: -1, 0, 1 or NaN."),
    (
        &["round"],
        &ROUND_HALF_AWAY,
        "The nearest integer, with halves going away from zero.",
    ),
    (
        &["rint"],
        &ROUND_HALF_DOWN,
        "The nearest integer, with halves going down.",
    ),
    (&["fix"], &TRUNC, "The nearest integer towards zero."),
    (&["trunc"], &TRUNC, "The nearest integer towards zero."),
    (&["floor"], &FLOOR, "The nearest integer below."),
    (&["ceil"], &CEIL, "The nearest integer above."),
    (&["square"], &SQUARE, "The square."),
    (&["reciprocal"], &RECIPROCAL, "The reciprocal."),
    (&["sqrt"], &SQRT, "The square root."),
    (&["rsqrt"], &RSQRT, "The reciprocal of the square root."),
    (&["cbrt"], &CBRT, "The cube root."),
    (&["rcbrt"], &RCBRT, "The reciprocal of the cube root."),
    (&["exp"], &EXP, "The exponential."),
    (&["expm1"], &EXPM1, "`exp(x) - 1`, accurate near zero."),
    (&["log"], &LOG, "The natural logarithm."),
    (&["log2"], &LOG2, "The logarithm to base 2."),
    (&["log10"], &LOG10, "The logarithm to base 10."),
    (&["log1p"], &LOG1P, "`log(1 + x)`, accurate near zero."),
    (&["sin"], &SIN, "The sine."),
    (&["cos"], &COS, "The cosine."),
    (&["tan"], &TAN, "The tangent."),
    (&["arcsin"], &ASIN, "The inverse sine."),
    (&["arccos"], &ACOS, "The inverse cosine."),
    (&["arctan"], &ATAN, "The inverse tangent."),
    (&["sinh"], &SINH, "The hyperbolic sine."),
    (&["cosh"], &COSH, "The hyperbolic cosine."),
    (&["tanh"], &TANH, "The hyperbolic tangent."),
    (&["arcsinh"], &ASINH, "The inverse hyperbolic sine."),
    (&["arccosh"], &ACOSH, "The inverse hyperbolic cosine."),
    (&["arctanh"], &ATANH, "The inverse hyperbolic tangent."),
    (&["degrees"], &DEGREES, "Radians as degrees."),
    (&["radians"], &RADIANS, "Degrees as radians."),
    (
        &["relu", "_npx_relu"],
        &RELU,
        "The greater of the value and zero.",
    ),
    (
        &["sigmoid", "_npx_sigmoid"],
        &SIGMOID,
        "The logistic function, `1 / (1 + exp(-x))`.",
    ),
];

/// The operator that applies this op to one array.
pub(crate) fn name_of_function(op: &'static ElementwiseOp) -> Option<&'static str> {
    let mut all = FUNCTIONS.iter().chain(METHODS);
    Some(all.find(|it| std::ptr::eq(it.1, op))?.0[0])
}

attributes! {
    WithScalar { scalar: Scalar = "1", is_int: bool = "False" }
    Cast { dtype: DType }

    Clip { a_min: Option<Scalar>, a_max: Option<Scalar> }
    HardSigmoid { alpha: f64 = "0.2", beta: f64 = "0.5" }
    SmoothL1 { scalar: f64 = "1.0" }
    AllClose { rtol: f64 = "1e-05", atol: f64 = "1e-08", equal_nan: bool = "True" }
}

pub(super) fn alike<A>(_: &A, x: &[Meta]) -> Result<Meta> {
    Ok(x[0].clone())
}

impl WithScalar {
    /// A saved graph holds every number as a float, and says which were integers.
    fn value(&self) -> Scalar {
        let is_whole = self.is_int && self.scalar.to_f64().fract() == 0.0;
        if is_whole {
            scalar_beside(DType::I64, self.scalar)
        } else {
            self.scalar
        }
    }
}

fn arithmetic_definitions(op: &'static Arithmetic) -> impl Iterator<Item = Operator> {
    let arrays = move |x: &[&Array], out: Option<&Array>, is_same_shape_form| {
        op.apply_as(Arg::Array(x[0]), Arg::Array(x[1]), out, is_same_shape_form)
    };
    let with_scalar = |a: &WithScalar, x: &[Meta]| {
        Ok(x[0]
            .clone()
            .retyped(|dtype| dtype_with_scalar(dtype, a.value())))
    };
    let forms = [
        define(op.broadcast, PAIR, op.summary).sparse().elementwise(
            |_: &(), x| x[0].combined(&x[1], rules::broadcast),
            move |_, x, out| arrays(x, out, false),
        ),
        define(op.same_shape, PAIR, op.summary)
            .sparse()
            .elementwise(
                |_: &(), x| x[0].unified(&x[1]),
                move |_, x, out| {
                    rules::same(x[0].shape(), x[1].shape()).map_err(|error| {
                        error!(Shape, "{error}; `{}` broadcasts", op.broadcast[0])
                    })?;
                    arrays(x, out, true)
                },
            ),
        define(op.scalar, DATA, op.summary)
            .sparse()
            .elementwise(with_scalar, move |a, x, out| {
                op.apply_as(Arg::Array(x[0]), Arg::Scalar(a.value()), out, false)
            }),
        define(op.reversed_scalar, DATA, op.summary)
            .sparse()
            .elementwise(with_scalar, move |a, x, out| {
                op.apply_as(Arg::Scalar(a.value()), Arg::Array(x[0]), out, false)
            }),
    ];
    forms
        .into_iter()
        .filter(|operator| !operator.names.is_empty())
}

fn clip(a: &Clip, x: &[&Array], out: Option<&Array>) -> Result<Option<Array>> {
    let dtype = x[0].dtype();
    let bound = |given: Option<Scalar>, unbounded: f64| {
        let bound = given.unwrap_or(unbounded.into());
        let (least, greatest) = dtype.exact_integers();
        let within = || Scalar::from_bits(bound.to_i128().clamp(least, greatest) as u64, dtype);
        Arg::Scalar(if dtype.is_float() { bound } else { within() })
    };
    finish(
        CLIP.with(&[
            Arg::Array(x[0]),
            bound(a.a_min, f64::NEG_INFINITY),
            bound(a.a_max, f64::INFINITY),
        ])?,
        dtype,
        out,
    )
}

/// MXNet lets a vector choose whole rows, where broadcasting would have it choose columns.
fn chooses_rows<E: Extent>(condition: &[E], values: &[E]) -> bool {
    matches!((condition, values), ([rows], [first, _, ..]) if rows.unify(*first).is_some())
}

fn where_rule(_: &(), x: &[Meta]) -> Result<Meta> {
    // MXNet does not broadcast here, so graph inference may give every input the shape of the others.
    let alike = |all: PartialShape, input: &Meta| all.unify(&input.shape).unwrap_or(all);
    let values = alike(x[1].shape.clone(), &x[2]);
    let is_vector = x[0].shape.dims().is_some_and(|dims| dims.len() == 1);
    let shape = if is_vector {
        values
    } else {
        alike(values, &x[0])
    };
    if let Some(dims) = shape.dims() {
        x.iter().for_each(|input| input.demand_shape(dims));
    }
    x[1].combined(&x[2], rules::broadcast)?
        .reshaped_with(&x[0], |values, condition| {
            if !chooses_rows(condition, values) {
                return rules::broadcast(condition, values);
            }
            // If the vector turns out not to fit the rows, it stretches a last axis of length 1.
            let (mut shape, last) = (Dims::from_slice(values), values.len() - 1);
            if shape[last] == 1.into() && [condition[0], values[0]].contains(&Dim::UNKNOWN) {
                shape[last] = Dim::UNKNOWN;
            }
            Ok(shape)
        })
}

fn choose(_: &(), x: &[&Array], out: Option<&Array>) -> Result<Option<Array>> {
    let mut condition = x[0].clone();
    let shape = rules::broadcast(x[1].shape(), x[2].shape())?;
    if chooses_rows(condition.shape(), &shape) {
        condition = condition.reshape(&rules::reduced(
            &shape,
            AxisSet::default().with(0).complement(shape.len()),
            true,
        ))?;
    }
    let args = [Arg::Array(&condition), Arg::Array(x[1]), Arg::Array(x[2])];
    finish(WHERE.with(&args)?, x[1].dtype().promote(x[2].dtype()), out)
}

fn convert(array: &Array, dtype: DType, out: Option<&Array>) -> Result<Option<Array>> {
    ndweave_array::check_usable(array)?;
    finish(
        COPY.typed(&[Arg::Array(array)], Types::all(dtype)),
        dtype,
        out,
    )
}

/// As in MXNet, only row-sparse arrays have a sparse sum.
fn add_all(x: &[&Array]) -> Result<Array> {
    let first = match x.iter().all(|array| array.storage() == Storage::RowSparse) {
        true => x[0].clone(),
        false => x[0].clone().into_storage(Storage::Dense)?,
    };
    // The sum starts in the common dtype, so that narrow integers do not overflow on the way.
    let dtype = x
        .iter()
        .fold(first.dtype(), |all, it| all.promote(it.dtype()));
    x[1..]
        .iter()
        .try_fold(first.into_dtype(dtype)?, |sum, &next| sum.add(next))
}

fn all_close(a: &AllClose, x: &[&Array], _: &[usize]) -> Result<Array> {
    let close = x[0].is_close(x[1], a.rtol, a.atol)?;
    if a.equal_nan {
        close | x[0].is_nan()? & x[1].is_nan()?
    } else {
        close
    }
    .all(..)
}

pub(super) fn definitions() -> Vec<Operator> {
    let function = |&(names, op, summary): &Function| {
        define(names, DATA, summary).elementwise(alike::<()>, move |_, x, out| {
            arithmetic::unary(op, x[0], out)
        })
    };
    let methods = METHODS.iter().map(|method| {
        let mut operator = function(method);
        (operator.is_method, operator.takes_sparse) = (true, true);
        operator
    });
    let functions = FUNCTIONS.iter().map(function).chain(methods);
    let others = [
        define(&["negative"], DATA, "The negation.").sparse().elementwise(alike::<()>, |_, x, out| arithmetic::unary(&NEG, x[0], out)),
        define(&["invert"], DATA, "Every bit flipped. For floats, which comparisons give, `logical_not`.")
            .elementwise(alike::<()>, |_, x, out| arithmetic::invert(x[0], out)),
        define(&["_copy", "identity"], DATA, "A copy.").sparse().elementwise(alike::<()>, |_, x, out| convert(x[0], x[0].dtype(), out)),
        define(&["_identity_with_attr_like_rhs"], super::PAIR, "A copy of `lhs`, which has the shape of `rhs`.")
            .one(|_: &(), x| Ok(Meta { dtype: x[0].dtype, ..x[0].unified(&x[1])? }), |_, x, _| x[0].copy()),
        define(&["BlockGrad", "stop_gradient"], DATA, "A copy, through which no gradient passes.").sparse().one(alike::<()>, |_, x, _| x[0].stop_gradient()),
        define(&["Cast", "cast"], DATA, "A copy in another dtype. Floats truncate to integers.")
            .example("x / 2, 'int32'", "[[0, 1], [1, 2]]").elementwise(|a: &Cast, x| Ok(x[0].clone().of(a.dtype)), |a, x, out| convert(x[0], a.dtype, out)),
        define(&["clip"], DATA, "The values limited to `a_min` and `a_max`, either of which may be None.").sparse().method().example("x, 2, 3", "[[2.0, 2.0], [3.0, 3.0]]").elementwise(alike, clip),
        define(&["hard_sigmoid"], DATA, "`alpha * x + beta`, limited to 0 and 1.").elementwise(alike, |a: &HardSigmoid, x, out| {
            let args = [Arg::Array(x[0]), Arg::Scalar(a.alpha.into()), Arg::Scalar(a.beta.into())];
            // Rounding `alpha` to a 16-bit float would move the corners, where the result is exactly 0 and 1.
            let mut call = HARD_SIGMOID.with(&args)?;
            call.types.promoted = call.types.compute.wide();
            finish(call, x[0].dtype(), out)
        }),
        define(&["smooth_l1"], DATA, "`(scalar * x)**2 / 2` near zero, and `|x| - 0.5 / scalar**2` beyond `1 / scalar**2`.")
            .example("x", "[[0.5, 1.5], [2.5, 3.5]]").elementwise(alike, |a: &SmoothL1, x, out| {
                finish(SMOOTH_L1.with(&[Arg::Array(x[0]), Arg::Scalar(a.scalar.into())])?, x[0].dtype(), out)
            }),
        define(&["where"], &["condition", "x", "y"], "`x` where `condition` is not zero, and `y` elsewhere. A vector as long as the first axis chooses rows.")
            .takes_numbers()
            .example("x > 2, x, 0", "[[0.0, 0.0], [3.0, 4.0]]").elementwise(where_rule, choose),
        define(&["add_n", "ElementWiseSum"], &["args"], "The sum of any number of arrays of one shape.").sparse().arity(Arity::Variadic).example("x, x, x", "[[3.0, 6.0], [9.0, 12.0]]").one(
            |_: &(), x| x[1..].iter().try_fold(x[0].clone(), |sum, next| sum.unified(next)),
            |_, x, _| add_all(x),
        ),
        define(&["_contrib_allclose"], &["a", "b"], "1 if `|a - b| <= atol + rtol * |b|` everywhere, and otherwise 0.")
            .one(|_, x| x[0].combined(&x[1], rules::broadcast).map(|_| Meta::known(&[], DType::I32)), all_close),
    ];
    functions
        .chain(
            arithmetic::ALL
                .iter()
                .flat_map(|op| arithmetic_definitions(op)),
        )
        .chain(others)
        .collect()
}
