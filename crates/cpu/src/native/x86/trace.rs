//! Running a recipe on values of a graph, which writes down its instructions.

use std::cell::RefCell;
use std::ops;

use ndweave_kernel::recipes::{self, Lanes};
use ndweave_kernel::{Binary, Function, Op};

use super::encode::Opcode;
use super::graph::{Graph, Kind, Val};
use super::opcodes::*;

#[derive(Clone, Copy)]
struct Traced<'a> {
    graph: &'a RefCell<&'a mut Graph>,
    value: Val,
    size: usize,
}

/// Adds the recipe for an operation on floats of `size` bytes. Returns its result and, if it is
/// partial, where that is wrong.
pub(super) fn trace(
    graph: &mut Graph,
    op: Op,
    size: usize,
    operands: [Val; 2],
) -> (Val, Option<Val>) {
    let graph = &RefCell::new(graph);
    let [a, b] = operands.map(|value| Traced { graph, value, size });
    let (result, is_wrong) = match op {
        Op::Function(Function::Exp, _) => return (recipes::exp(a).value, None),
        Op::Function(Function::Log, _) => return (recipes::log(a).value, None),
        Op::Function(Function::Tanh, _) => return (recipes::tanh(a).value, None),
        Op::Function(Function::Erf, _) => return (recipes::erf(a).value, None),
        Op::Function(Function::Sin, _) => recipes::sin(a),
        Op::Function(Function::Cos, _) => recipes::cos(a),
        Op::Binary(Binary::Pow, ..) => recipes::power(a, b),
        _ => recipes::remainder(a, b),
    };
    (result.value, Some(is_wrong))
}

impl Traced<'_> {
    fn then(self, add: impl FnOnce(&mut Graph, usize) -> Val) -> Self {
        let value = add(&mut self.graph.borrow_mut(), self.size);
        Self { value, ..self }
    }

    fn float(self, op: Opcode, other: Self) -> Self {
        self.then(|graph, size| graph.float(op, size, &[self.value, other.value]))
    }

    fn test(self, predicate: u8, other: Self) -> Val {
        (self.graph.borrow_mut()).test_floats(predicate, self.size, self.value, other.value)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $opcode:ident,)*) => {$(
        impl ops::$trait for Traced<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.float($opcode, other)
            }
        }
    )*};
}

operators! {
    Add add ADDP,
    Sub sub SUBP,
    Mul mul MULP,
    Div div DIVP,
}

impl Lanes for Traced<'_> {
    type Mask = Val;

    fn is_double(self) -> bool {
        self.size == 8
    }

    fn bits(self, bits: u64) -> Self {
        self.then(|graph, size| graph.constant(bits, size))
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        let sources = [self.value, factor.value, addend.value];
        self.then(|graph, size| graph.add(Kind::Fma(size), size, &sources))
    }

    fn truncated(self) -> Self {
        self.then(|graph, size| graph.op(round(3, size), size, &[self.value]))
    }

    fn at_most(self, limit: Self) -> Self {
        limit.float(MINP, self)
    }

    fn at_least(self, limit: Self) -> Self {
        limit.float(MAXP, self)
    }

    fn less(self, other: Self) -> Val {
        self.test(LESS, other)
    }

    fn not_less(self, other: Self) -> Val {
        self.test(NOT_LESS, other)
    }

    fn where_else(self, mask: Val, otherwise: Self) -> Self {
        self.then(|graph, size| graph.select(mask, self.value, otherwise.value, size))
    }

    fn and(self, other: Self) -> Self {
        self.float(ANDP, other)
    }

    fn xor(self, other: Self) -> Self {
        self.float(XORP, other)
    }

    fn wrapping_add(self, other: Self) -> Self {
        self.then(|graph, size| graph.add_integers(size, self.value, other.value))
    }

    fn shift_left(self, count: u32) -> Self {
        self.then(|graph, size| graph.shift(Shift::Left, size, self.value, count))
    }

    fn shift_right(self, count: u32) -> Self {
        self.then(|graph, size| graph.shift(Shift::Right, size, self.value, count))
    }

    fn scaled(self, power: Self) -> Self {
        if !self.graph.borrow().avx512 {
            return self.scaled_by_halves(power);
        }
        self.then(|graph, size| graph.op(SCALEFPS.sized(size), size, &[self.value, power.value]))
    }
}
