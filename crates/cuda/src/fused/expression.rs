//! Generates the C++ expression for each node of a kernel's IR. Each value has the type that stores
//! its dtype.

use ndweave_kernel::{Binary, Compare, Function, Node, Op, Program, Reduce, Unary};
use ndweave_layout::{DType, Scalar};

use super::math;
use crate::job::c_type;

/// A value of `dtype`, from an expression for its bits.
pub fn from_bits(dtype: DType, bits: &str) -> String {
    match dtype {
        DType::F32 => format!("as_f32((u32){bits})"),
        DType::F64 => format!("as_f64({bits})"),
        _ => format!("({}){bits}", c_type(dtype)),
    }
}

pub fn literal(dtype: DType, bits: u64) -> String {
    from_bits(dtype, &format!("{bits:#x}ull"))
}

/// The least and the greatest value of a wide dtype.
fn limits(dtype: DType) -> [String; 2] {
    let (least, greatest) = dtype.exact_integers();
    let bits = match dtype.is_float() {
        true => [f64::NEG_INFINITY, f64::INFINITY].map(|it| Scalar::Float(it).to_bits(dtype)),
        false => [least as u64, greatest as u64],
    };
    bits.map(|bits| literal(dtype, bits))
}

/// The function that combines a reduction's values.
pub fn combiner(reduce: Reduce) -> &'static str {
    match reduce {
        Reduce::Sum => "plus",
        Reduce::Product => "times",
        Reduce::Max => "greater",
        Reduce::Min => "lesser",
    }
}

/// The value that a reduction starts from.
pub fn identity(reduce: Reduce, dtype: DType) -> String {
    let [least, greatest] = limits(dtype);
    match reduce {
        Reduce::Sum => "0".into(),
        Reduce::Product => "1".into(),
        Reduce::Max => least,
        Reduce::Min => greatest,
    }
}

/// A statement for each node, which names it `n` and its number.
pub fn statements(
    program: &Program,
    input: impl Fn(usize) -> String,
) -> impl Iterator<Item = String> {
    program
        .nodes
        .iter()
        .enumerate()
        .map(move |(id, &Node { op, dtype })| {
            let by_math_routine = math::name(op, dtype).map(|name| {
                let operands: Vec<_> = op.operands().map(|it| format!("n{it}")).collect();
                format!("{name}({})", operands.join(", "))
            });
            let value = by_math_routine.unwrap_or_else(|| match op {
                Op::Input(nth) => input(nth),
                Op::Const(bits) => literal(dtype, bits),
                Op::Cast(a) => cast(&format!("n{a}"), program.nodes[a].dtype, dtype),
                Op::Unary(op, a) => format!("{}(n{a})", unary(op, dtype)),
                Op::Function(op, a) => function(op, dtype, &format!("n{a}")),
                Op::Binary(op, a, b) => binary(op, dtype, &format!("n{a}"), &format!("n{b}")),
                Op::Compare(op, a, b) => format!("n{a} {} n{b}", comparison(op)),
                Op::Select(test, yes, no) => format!("n{test} ? n{yes} : n{no}"),
                Op::Part(..) | Op::Complex(..) => unreachable!("no back end sees a complex value"),
            });
            format!("const {} n{id} = {value};", c_type(dtype))
        })
}

fn cast(value: &str, from: DType, to: DType) -> String {
    let wide = match from {
        DType::Bool => format!("(i32)({value} != 0)"),
        DType::F16 => format!("from_f16({value})"),
        DType::BF16 => format!("from_bf16({value})"),
        _ => value.to_owned(),
    };
    let single = match from {
        DType::F64 => format!("round_to_odd({wide})"),
        _ => format!("(f32){wide}"),
    };
    match to {
        DType::Bool => format!("{wide} != 0"),
        DType::F16 => format!("to_f16({single})"),
        DType::BF16 => format!("to_bf16({single})"),
        _ if from.is_float() && !to.is_float() => {
            let [least, greatest] = limits(to.wide());
            format!("({})saturate({wide}, {least}, {greatest})", c_type(to))
        }
        _ => format!("({}){wide}", c_type(to)),
    }
}

/// The C library's name for a function of `dtype`.
pub fn library(name: &str, dtype: DType) -> String {
    format!("{name}{}", if dtype == DType::F32 { "f" } else { "" })
}

fn unary(op: Unary, dtype: DType) -> String {
    let name = match op {
        Unary::Neg => return if dtype.is_float() { "-" } else { "negated" }.into(),
        Unary::Abs if !dtype.is_float() => return "magnitude".into(),
        Unary::Abs => "fabs",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Trunc => "trunc",
        Unary::RoundTiesEven => "rint",
        Unary::Sqrt => "sqrt",
        Unary::Load => unreachable!("`compile` refuses a program that loads"),
    };
    library(name, dtype)
}

fn function(op: Function, dtype: DType, value: &str) -> String {
    match op {
        // CUDA's `float` versions of these two are off by more than 4 ULP.
        Function::Gamma => format!("({})tgamma((f64){value})", c_type(dtype)),
        Function::LnGamma => format!("({})lgamma((f64){value})", c_type(dtype)),
        _ => format!(
            "{}({value})",
            library(&format!("{op:?}").to_lowercase(), dtype)
        ),
    }
}

fn binary(op: Binary, dtype: DType, a: &str, b: &str) -> String {
    let (ty, is_float) = (c_type(dtype), dtype.is_float());
    let call = |name: &str| format!("{name}({a}, {b})");
    // Unsigned arithmetic wraps, and the low bits of these depend on neither width nor sign.
    let infix = |symbol: &str| match dtype.size() {
        _ if is_float => format!("{a} {symbol} {b}"),
        8 => format!("({ty})((u64){a} {symbol} (u64){b})"),
        _ => format!("({ty})((u32){a} {symbol} (u32){b})"),
    };
    match op {
        Binary::Add => infix("+"),
        Binary::Sub => infix("-"),
        Binary::Mul => infix("*"),
        Binary::And => infix("&"),
        Binary::Or => infix("|"),
        Binary::Xor => infix("^"),
        Binary::ShiftLeft => call("shifted_left"),
        Binary::ShiftRight => call("shifted_right"),
        Binary::Div if is_float => infix("/"),
        Binary::Div => call("quotient"),
        Binary::Rem if is_float => call(&library("fmod", dtype)),
        Binary::Rem => call("residue"),
        Binary::Pow => call("integer_power"),
        Binary::Max => call("greater"),
        Binary::Min => call("lesser"),
        Binary::Hypot => call(&library("hypot", dtype)),
        Binary::CopySign => call(&library("copysign", dtype)),
        Binary::Philox => call("philox"),
    }
}

fn comparison(op: Compare) -> &'static str {
    match op {
        Compare::Eq => "==",
        Compare::Ne => "!=",
        Compare::Lt => "<",
        Compare::Le => "<=",
    }
}
