//! Traces the math routines into C++, so that the commonest functions give the same bits as on the
//! CPU.

use std::cell::RefCell;
use std::fmt;
use std::ops::{Add, Div, Mul, Sub};

use ndweave_kernel::math::{self, Lanes};
use ndweave_kernel::{Binary, Function, Op};
use ndweave_layout::DType;

use super::expression::{library, literal};
use crate::job::c_type;

/// The C library's name for an operation that has a math routine. `fmod` is exact, and needs none.
fn stem(op: Op, dtype: DType) -> Option<String> {
    match op {
        _ if !math::has_routine(op, dtype) => None,
        Op::Function(function, _) => Some(format!("{function:?}").to_lowercase()),
        Op::Binary(Binary::Pow, ..) => Some("pow".into()),
        _ => None,
    }
}

/// The name of the function that [`define`] gives for an operation, if it has a math routine.
pub fn name(op: Op, dtype: DType) -> Option<String> {
    Some(format!("{}_{}", stem(op, dtype)?, c_type(dtype)))
}

pub fn define(op: Op, dtype: DType) -> Option<String> {
    let (stem, name, ty) = (stem(op, dtype)?, name(op, dtype)?, c_type(dtype));
    let trace = Trace {
        dtype,
        // The first two values are the parameters.
        lines: RefCell::new(vec![String::new(); 2]),
    };
    let [x, y] = [0, 1].map(|id| TracedExpression { trace: &trace, id });
    let partial = |(result, is_wrong)| (result, Some(is_wrong));
    let (result, is_wrong) = match op {
        Op::Function(Function::Exp, _) => (math::exp(x), None),
        Op::Function(Function::Log, _) => (math::log(x), None),
        Op::Function(Function::Tanh, _) => (math::tanh(x), None),
        Op::Function(Function::Erf, _) => (math::erf(x), None),
        Op::Function(Function::Sin, _) => partial(math::sin(x)),
        Op::Function(Function::Cos, _) => partial(math::cos(x)),
        _ => partial(math::power(x, y)),
    };
    let (parameters, arguments) = match op {
        Op::Function(..) => (format!("{ty} {x}"), format!("{x}")),
        _ => (format!("{ty} {x}, {ty} {y}"), format!("{x}, {y}")),
    };
    let (mut source, mut answer) = (String::new(), result.to_string());
    if let Some(is_wrong) = is_wrong {
        let exact = library(&stem, dtype);
        source = format!(
            "__noinline__ {ty} rare_{name}({parameters}) {{ return {exact}({arguments}); }}\n"
        );
        answer = format!("{is_wrong} ? rare_{name}({arguments}) : {result}");
    }
    let body = trace.lines.borrow().concat();
    Some(source + &format!("INLINE {ty} {name}({parameters}) {{\n{body}    return {answer};\n}}\n"))
}

struct Trace {
    dtype: DType,
    lines: RefCell<Vec<String>>,
}

/// A float or a mask, which prints as its variable.
#[derive(Clone, Copy)]
struct TracedExpression<'a> {
    trace: &'a Trace,
    id: usize,
}

impl fmt::Display for TracedExpression<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.id)
    }
}

impl TracedExpression<'_> {
    fn then(self, value: impl fmt::Display) -> Self {
        let mut lines = self.trace.lines.borrow_mut();
        let id = lines.len();
        lines.push(format!("    const auto v{id} = {value};\n"));
        Self { id, ..self }
    }

    fn on_bits(self, operation: fmt::Arguments<'_>) -> Self {
        let ty = c_type(self.trace.dtype);
        self.then(format_args!("as_{ty}(bits_of({self}) {operation})"))
    }

    fn library(self, name: &str) -> String {
        library(name, self.trace.dtype)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $symbol:literal,)*) => {$(
        impl $trait for TracedExpression<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.then(format_args!("{self} {} {other}", $symbol))
            }
        }
    )*};
}

operators! {
    Add add "+",
    Sub sub "-",
    Mul mul "*",
    Div div "/",
}

impl Lanes for TracedExpression<'_> {
    type Mask = Self;

    fn is_double(self) -> bool {
        self.trace.dtype == DType::F64
    }

    fn bits(self, bits: u64) -> Self {
        self.then(literal(self.trace.dtype, bits))
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        self.then(format_args!(
            "{}({self}, {factor}, {addend})",
            self.library("fma")
        ))
    }

    fn truncated(self) -> Self {
        self.then(format_args!("{}({self})", self.library("trunc")))
    }

    fn at_most(self, limit: Self) -> Self {
        limit.where_else(limit.less(self), self)
    }

    fn at_least(self, limit: Self) -> Self {
        limit.where_else(self.less(limit), self)
    }

    fn less(self, other: Self) -> Self {
        self.then(format_args!("{self} < {other}"))
    }

    fn not_less(self, other: Self) -> Self {
        self.then(format_args!("!({self} < {other})"))
    }

    fn where_else(self, mask: Self, otherwise: Self) -> Self {
        self.then(format_args!("{mask} ? {self} : {otherwise}"))
    }

    fn and(self, other: Self) -> Self {
        self.on_bits(format_args!("& bits_of({other})"))
    }

    fn xor(self, other: Self) -> Self {
        self.on_bits(format_args!("^ bits_of({other})"))
    }

    fn wrapping_add(self, other: Self) -> Self {
        self.on_bits(format_args!("+ bits_of({other})"))
    }

    fn shift_left(self, count: u32) -> Self {
        self.on_bits(format_args!("<< {count}"))
    }

    fn shift_right(self, count: u32) -> Self {
        self.on_bits(format_args!(">> {count}"))
    }
}
