//! Inlines a math routine into the graph, by running it on values that record each operation.

use std::cell::RefCell;
use std::ops;

use ndweave_kernel::math::{self, Lanes};
use ndweave_kernel::{Binary, Function, Op};

use super::encode::Opcode;
use super::graph::{InstKind, Val, VectorGraph};
use super::opcodes::*;

#[derive(Clone, Copy)]
struct TracedVector<'a> {
    graph: &'a RefCell<&'a mut VectorGraph>,
    value: Val,
    size: usize,
}

/// Adds the math routine for an operation on floats of `size` bytes. Returns its result and, if it is
/// partial, where that is wrong.
pub(super) fn trace(
    graph: &mut VectorGraph,
    op: Op,
    size: usize,
    operands: [Val; 2],
) -> (Val, Option<Val>) {
    let graph = &RefCell::new(graph);
    let [a, b] = operands.map(|value| TracedVector { graph, value, size });
    let (result, is_wrong) = match op {
        Op::Function(Function::Exp, _) => return (math::exp(a).value, None),
        Op::Function(Function::Log, _) => return (math::log(a).value, None),
        Op::Function(Function::Tanh, _) => return (math::tanh(a).value, None),
        Op::Function(Function::Erf, _) => return (math::erf(a).value, None),
        Op::Function(Function::Sin, _) => math::sin(a),
        Op::Function(Function::Cos, _) => math::cos(a),
        Op::Binary(Binary::Pow, ..) => math::power(a, b),
        _ => math::remainder(a, b),
    };
    (result.value, Some(is_wrong))
}

impl TracedVector<'_> {
    fn then(self, add: impl FnOnce(&mut VectorGraph, usize) -> Val) -> Self {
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
        impl ops::$trait for TracedVector<'_> {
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

impl Lanes for TracedVector<'_> {
    type Mask = Val;

    fn is_double(self) -> bool {
        self.size == 8
    }

    fn bits(self, bits: u64) -> Self {
        self.then(|graph, size| graph.constant(bits, size))
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        let sources = [self.value, factor.value, addend.value];
        self.then(|graph, size| graph.add(InstKind::Fma(size), size, &sources))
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
