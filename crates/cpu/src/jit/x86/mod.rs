//! The compiler for AVX2 and AVX-512.
//!
//! A program is lowered to a graph of vector instructions, which is unrolled, given registers and
//! encoded in one pass each. There is no optimiser: the program's arithmetic is fixed, bit for bit.

mod body;
mod encode;
mod frame;
mod graph;
mod lower;
mod opcodes;
mod registers;
mod routine;
mod select;
mod trace;

pub(super) use routine::assemble;
