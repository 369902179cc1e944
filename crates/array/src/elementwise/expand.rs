//! An elementwise op as one ordinary operator for each node of its IR.
//!
//! This is how a derivative runs in a backward pass that is itself recorded. Each of those operators
//! has a derivative, so an elementwise op needs only its first to have all orders.

use ndweave_kernel::{Binary, Builder, Compare, Function, Op, Unary};
use ndweave_layout::{DType, Result, Scalar, error};

use super::WHERE;
use super::binary::*;
use super::complex::COMPLEX;
use super::unary::*;
use super::{Arg, Call, ElementwiseOp, Types};
use crate::{Array, current_device, with_device};

fn operator_for(node_op: Op) -> Option<&'static ElementwiseOp> {
    Some(match node_op {
        Op::Unary(unary, _) => match unary {
            Unary::Neg => &NEG,
            Unary::Abs => &ABS,
            Unary::Floor => &FLOOR,
            Unary::Ceil => &CEIL,
            Unary::Trunc => &TRUNC,
            Unary::RoundTiesEven => &ROUND,
            Unary::Sqrt => &SQRT,
            Unary::Load => return None,
        },
        Op::Function(function, _) => match function {
            Function::Cbrt => &CBRT,
            Function::Exp => &EXP,
            Function::Expm1 => &EXPM1,
            Function::Log => &LOG,
            Function::Log2 => &LOG2,
            Function::Log10 => &LOG10,
            Function::Log1p => &LOG1P,
            Function::Sin => &SIN,
            Function::Cos => &COS,
            Function::Tan => &TAN,
            Function::Asin => &ASIN,
            Function::Acos => &ACOS,
            Function::Atan => &ATAN,
            Function::Sinh => &SINH,
            Function::Cosh => &COSH,
            Function::Tanh => &TANH,
            Function::Asinh => &ASINH,
            Function::Acosh => &ACOSH,
            Function::Atanh => &ATANH,
            Function::Erf => &ERF,
            Function::ErfInv => &ERFINV,
            Function::Gamma => &GAMMA,
            Function::LnGamma => &LGAMMA,
        },
        Op::Binary(binary, ..) => match binary {
            Binary::Add => &ADD,
            Binary::Sub => &SUB,
            Binary::Mul => &MUL,
            Binary::Div => &DIV,
            Binary::Rem => &TRUNCATED_REM,
            Binary::Pow => &POW,
            Binary::Max => &MAXIMUM,
            Binary::Min => &MINIMUM,
            Binary::Hypot => &HYPOT,
            Binary::CopySign => &COPY_SIGN,
            Binary::And => &BITAND,
            Binary::Or => &BITOR,
            Binary::Xor => &BITXOR,
            Binary::ShiftLeft => &SHL,
            Binary::ShiftRight => &SHR,
            Binary::Philox => return None,
        },
        Op::Compare(compare, ..) => match compare {
            Compare::Eq => &EQ,
            Compare::Ne => &NE,
            Compare::Lt => &LT,
            Compare::Le => &LE,
        },
        Op::Select(..) => &WHERE,
        Op::Complex(..) => &COMPLEX,
        _ => return None,
    })
}

/// What `call.evaluate()` gives, but for the last conversion. Its last operand is an array that
/// needs no broadcasting, and none is a position.
pub(super) fn expand(call: &Call<'_>) -> Result<Array> {
    let Call {
        op,
        args,
        types: Types { compute, .. },
    } = *call;
    let (wide, full) = (op.typing.widen(compute), call.arrays().last());
    let device = full.map_or_else(current_device, Array::device);
    let filled = |value, dtype| with_device(device, || Array::full(&[], value, dtype));
    let number = |bits, dtype| filled(Scalar::from_bits(bits, dtype), dtype);
    let unsupported = || error!(Value, "it cannot be differentiated again");
    let input = |(at, arg): (usize, &Arg<'_>)| match *arg {
        Arg::Array(array) if at < op.untyped => Ok(array.clone()),
        Arg::Array(array) => array.in_dtype(wide),
        Arg::Scalar(value) if at >= op.untyped && wide.is_complex() => filled(value, wide),
        Arg::Scalar(value) => number(
            call.bits(at, value),
            if at < op.untyped { DType::U64 } else { wide },
        ),
        Arg::Position(_) => Err(unsupported()),
    };
    let inputs = args
        .iter()
        .enumerate()
        .map(input)
        .collect::<Result<Vec<_>>>()?;

    let builder = Builder::default();
    let operands: Vec<_> = inputs
        .iter()
        .map(|input| builder.input(input.dtype()))
        .collect();
    builder.output((op.build)(&operands), None);
    let (program, mut values) = (builder.finish(), Vec::<Array>::new());
    for node in &program.nodes {
        values.push(match node.op {
            Op::Input(at) => inputs[at].clone(),
            Op::Const(bits) => number(bits, node.dtype)?,
            Op::Cast(operand) => values[operand].astype(node.dtype)?,
            Op::Part(part, operand) => values[operand].complex_part(part),
            node_op => {
                let args: Vec<_> = node_op
                    .operands()
                    .map(|operand| Arg::Array(&values[operand]))
                    .collect();
                operator_for(node_op)
                    .ok_or_else(unsupported)?
                    .with(&args)?
                    .evaluate()?
            }
        });
    }
    values[program.outputs[0].node].broadcast_to(full.map_or(&[], Array::shape))
}
