//! Rewriting a program with complex values as one with real values alone.

use ndweave_layout::{DType, Error, Result, error};

use super::Pair;
use crate::{Binary, Builder, Compare, Node, Op, Part, Program, Reduce, Unary, Value};

/// Where an operand of the real program lies in one of the original's.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// The original's position among the inputs, or among the outputs.
    pub operand: usize,
    /// If the original is complex, the part and its size in bytes.
    pub part: Option<(Part, usize)>,
}

pub(super) struct Lowered {
    pub program: Program,
    pub inputs: Vec<Origin>,
    pub outputs: Vec<Origin>,
}

/// What a node of the original has become.
#[derive(Clone, Copy)]
enum Real<'a> {
    One(Value<'a>),
    Two(Pair<'a>),
}

fn origins(operand: usize, dtype: DType) -> Vec<Origin> {
    let of_part = |part| Some((part, dtype.to_real().size()));
    let parts = match dtype.is_complex() {
        true => vec![of_part(Part::Real), of_part(Part::Imaginary)],
        false => vec![None],
    };
    Vec::from_iter(parts.into_iter().map(|part| Origin { operand, part }))
}

fn undefined(what: impl std::fmt::Debug) -> Error {
    error!(DType, "{what:?} is not defined for complex numbers")
}

pub(super) fn lower(original: &Program) -> Result<Lowered> {
    let builder = Builder::default();
    let (mut inputs, mut outputs, mut operands) = (Vec::new(), Vec::new(), Vec::new());
    for (nth, &dtype) in original.inputs.iter().enumerate() {
        inputs.extend(origins(nth, dtype));
        let input = || builder.input(dtype.to_real());
        operands.push(match dtype.is_complex() {
            true => Real::Two(Pair::new(input(), input())),
            false => Real::One(input()),
        });
    }
    let mut values = Vec::with_capacity(original.nodes.len());
    for &node in &original.nodes {
        values.push(match node.op {
            Op::Input(nth) => operands[nth],
            _ => lower_node(&builder, node, &values)?,
        });
    }
    for (nth, output) in original.outputs.iter().enumerate() {
        outputs.extend(origins(nth, original.nodes[output.node].dtype));
        match (values[output.node], output.reduce) {
            (Real::One(value), reduce) => builder.output(value, reduce),
            (Real::Two(Pair { re, im }), reduce @ (None | Some(Reduce::Sum))) => {
                builder.output(re, reduce);
                builder.output(im, reduce);
            }
            (_, Some(reduce)) => return Err(undefined(reduce)),
        }
    }
    let program = without_unused(&builder.finish(), &mut inputs);
    Ok(Lowered {
        program,
        inputs,
        outputs,
    })
}

fn lower_node<'a>(builder: &'a Builder, node: Node, values: &[Real<'a>]) -> Result<Real<'a>> {
    use Real::{One, Two};
    let operands: Vec<_> = node.op.operands().map(|at| values[at]).collect();
    let part_dtype = node.dtype.to_real();
    Ok(match (node.op, &operands[..]) {
        (Op::Complex(..), &[One(re), One(im)]) => Two(Pair::new(re, im)),
        (Op::Part(Part::Real, _), &[Two(z)]) => One(z.re),
        (Op::Part(Part::Imaginary, _), &[Two(z)]) => One(z.im),
        (Op::Cast(_), &[One(x)]) if node.dtype.is_complex() => Two(Pair::real(x.cast(part_dtype))),
        (Op::Cast(_), &[Two(z)]) if node.dtype.is_complex() => Two(z.map(|it| it.cast(part_dtype))),
        (Op::Cast(_), &[Two(z)]) if node.dtype == DType::Bool => One(z.re.ne(0.0) | z.im.ne(0.0)),
        (Op::Unary(Unary::Abs, _), &[Two(z)]) => One(z.abs()),
        (Op::Unary(Unary::Sqrt, _), &[Two(z)]) => Two(z.sqrt()),
        (Op::Unary(op @ (Unary::Neg | Unary::RoundTiesEven), _), &[Two(z)]) => {
            Two(z.map(|it| it.unary(op)))
        }
        (Op::Function(function, _), &[Two(z)]) => {
            Two(z.call(function).ok_or_else(|| undefined(function))?)
        }
        (Op::Binary(op, ..), &[Two(a), Two(b)]) => Two(match op {
            Binary::Add | Binary::Sub => Pair::new(a.re.binary(op, b.re), a.im.binary(op, b.im)),
            Binary::Mul => a.times(b),
            Binary::Div => a.divided_by(b),
            Binary::Pow => a.pow(b),
            _ => return Err(undefined(op)),
        }),
        (Op::Compare(Compare::Eq, ..), &[Two(a), Two(b)]) => One(a.re.eq(b.re) & a.im.eq(b.im)),
        (Op::Compare(Compare::Ne, ..), &[Two(a), Two(b)]) => One(a.re.ne(b.re) | a.im.ne(b.im)),
        (Op::Select(..), &[One(condition), Two(yes), Two(no)]) => Two(no.unless(condition, yes)),
        (op, _) if operands.iter().any(|it| matches!(it, Two(_))) => return Err(undefined(op)),
        (op, _) => {
            let renumbered = op.map_operands(|at| match values[at] {
                One(value) => value.id,
                Two(_) => unreachable!("the arm above takes complex operands"),
            });
            One(builder.node(renumbered, node.dtype))
        }
    })
}

/// Drops the nodes and the inputs that no output needs, such as all that went into an imaginary
/// part where only the real one is stored.
fn without_unused(program: &Program, origins: &mut Vec<Origin>) -> Program {
    let mut is_used = vec![false; program.nodes.len()];
    (program.outputs.iter()).for_each(|output| is_used[output.node] = true);
    for (id, node) in program.nodes.iter().enumerate().rev() {
        if is_used[id] {
            node.op.operands().for_each(|at| is_used[at] = true);
        }
    }
    let (all, mut kept) = (std::mem::take(origins), Program::default());
    let mut numbers = vec![0; program.nodes.len()];
    for (id, node) in program.nodes.iter().enumerate().filter(|it| is_used[it.0]) {
        numbers[id] = kept.nodes.len();
        let op = match node.op {
            Op::Input(nth) => {
                origins.push(all[nth]);
                kept.inputs.push(node.dtype);
                Op::Input(origins.len() - 1)
            }
            op => op.map_operands(|at| numbers[at]),
        };
        kept.nodes.push(Node { op, ..*node });
    }
    kept.outputs.clone_from(&program.outputs);
    (kept.outputs.iter_mut()).for_each(|output| output.node = numbers[output.node]);
    kept
}
