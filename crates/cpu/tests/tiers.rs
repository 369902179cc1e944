//! Machine code and the interpreter give the same bits, on random programs at each SIMD level.

#![allow(unsafe_code)]

use ndweave_cpu::{Cpu, JitPolicy, SimdLevel};
use ndweave_kernel::*;
use ndweave_layout::{AxisSet, DType, Scalar};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn pick<T: Copy>(items: &[T], choice: usize) -> T {
    items[choice % items.len()]
}

/// The dtypes that one program draws on. Without 64-bit ones, a vector has twice the lanes.
fn palette(choice: usize) -> &'static [DType] {
    use DType::*;
    let narrow = &[F32, F32, F16, BF16, I32, U8, I8, I16, U16, Bool];
    pick(&[&[F32], &[F64], narrow, DType::REAL], choice)
}

/// Any numbers make an operation, so that cases shrink well.
fn operation<'a>(
    values: &[Value<'a>],
    dtypes: &[DType],
    [kind, a, b, c, p]: [usize; 5],
) -> Value<'a> {
    use Binary::*;
    use Function::*;
    let [a, b, c] = [a, b, c].map(|back| values[values.len() - 1 - back % values.len()]);
    let [x, y] = [a, b].map(|value| value.cast(a.dtype().wide()));
    let float = x.cast(if x.dtype().size() == 8 {
        DType::F64
    } else {
        DType::F32
    });
    let is_narrow = a.dtype().is_integer();
    match kind % 12 {
        0 => a.cast(pick(dtypes, p)),
        1 => x.unary(pick(
            &[
                Unary::Neg,
                Unary::Abs,
                Unary::Floor,
                Unary::Ceil,
                Unary::Trunc,
                Unary::RoundTiesEven,
            ],
            p,
        )),
        2 => float.call(pick(&[Exp, Log, Tanh, Erf, Sin, Cos, Atan, Log1p], p)),
        3 | 4 => x.binary(pick(&[Add, Sub, Mul], p), y).cast(a.dtype()),
        5 if is_narrow && p % 5 == 0 => {
            // Most counts are within the width, and some on either side of it.
            x.binary(pick(&[ShiftLeft, ShiftRight], p / 5), (y & 127.0) - 8.0)
        }
        5 => x.binary(pick(&[Div, Rem, Max, Min, Max, Pow], p), y),
        6 => pick(&[x.eq(y), x.ne(y), x.lt(y), x.le(y)], p),
        7 => c.cast(DType::Bool).select(a, b.cast(a.dtype())),
        8 if is_narrow => a.binary(pick(&[Add, Sub, Mul, And, Or, Xor], p), b.cast(a.dtype())),
        8 => x
            .lt(y)
            .binary(pick(&[And, Or, Xor], p), c.cast(DType::Bool)),
        9 => float
            .abs()
            .unary(Unary::Sqrt)
            .binary(CopySign, b.cast(float.dtype())),
        10 => a.constant(pick(&[0.0, 1.0, -3.0, 100.5], p)),
        _ => x * (p as f64 - 99.5),
    }
}

/// Ordinary numbers, with the edges of every dtype among them.
fn element(seed: u64, dtype: DType) -> u64 {
    let mixed = (seed ^ seed >> 7).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let edges = [
        0.0,
        -0.0,
        f64::NAN,
        f64::INFINITY,
        -1e30,
        2_147_483_648.0,
        -2_147_483_648.0,
        1e-40,
        -1.0,
        88.8,
        -100.0,
        1e6,
    ];
    match mixed >> 60 {
        0 if dtype != DType::Bool => mixed & u64::MAX >> (64 - 8 * dtype.size()),
        1 | 2 => Scalar::Float(pick(&edges, (mixed >> 20) as usize)).to_bits(dtype),
        _ => Scalar::Float(f64::from((mixed >> 30) as i8) / 7.0).to_bits(dtype),
    }
}

/// Memory with a margin around it, which nothing may change.
#[derive(Clone)]
struct Buffer {
    words: Vec<u64>,
    dtype: DType,
    strides: [isize; 2],
    is_dense: bool,
}

const MARGIN: usize = 19;

impl Buffer {
    fn new(dtype: DType, strides: [usize; 2], [rows, columns]: [usize; 2], seed: usize) -> Self {
        let length = (rows - 1) * strides[0] + (columns - 1) * strides[1] + 1 + 2 * MARGIN;
        let bytes = (0..length).flat_map(|at| {
            let bits = element((seed << 32 | at) as u64, dtype);
            bits.to_le_bytes().into_iter().take(dtype.size())
        });
        let bytes: Vec<_> = bytes.chain([0; 8]).collect();
        let words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        Self {
            words: words.collect(),
            dtype,
            strides: strides.map(|stride| stride as isize),
            is_dense: strides == [columns, 1],
        }
    }

    fn place(&mut self) -> Place<'_> {
        let start = self.words.as_mut_ptr().cast::<u8>();
        Place {
            address: start.wrapping_add(MARGIN * self.dtype.size()),
            strides: (!self.is_dense).then_some(&self.strides),
        }
    }

    /// The bits of each element, with one pattern for every NaN.
    fn elements(&self) -> Vec<u64> {
        let bytes: Vec<_> = self
            .words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect();
        let value = |bytes: &[u8]| {
            let bits = bytes
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let is_nan = Scalar::from_bits(bits, self.dtype).to_f64().is_nan();
            if is_nan { u64::MAX } else { bits }
        };
        bytes.chunks(self.dtype.size()).map(value).collect()
    }
}

#[derive(Debug)]
struct Case {
    palette: usize,
    shape: [usize; 2],
    /// A bit for each axis.
    reduced: usize,
    /// For each, a choice of dtype and of layout.
    inputs: Vec<[usize; 2]>,
    operations: Vec<[usize; 5]>,
    /// For each, a choice of value, of layout and of reduction.
    outputs: Vec<[usize; 3]>,
}

impl Case {
    fn program(&self) -> Program {
        let (builder, dtypes) = (Builder::default(), palette(self.palette));
        let inputs = self.inputs.iter();
        let mut values: Vec<_> = inputs
            .map(|&[dtype, _]| builder.input(pick(dtypes, dtype)))
            .collect();
        for &choices in &self.operations {
            values.push(operation(&values, dtypes, choices));
        }
        for (nth, &[back, _, op]) in self.outputs.iter().enumerate() {
            let value = values[values.len() - 1 - nth * back % values.len()];
            if self.reduced == 0 || nth > 0 && op % 2 == 0 {
                builder.output(value, None);
                continue;
            }
            // The tiers combine in different orders, so the values are such that any order is exact.
            let wide = value.dtype().wide();
            let small = value.cast(DType::I32).cast(DType::I8).cast(wide);
            match pick(&[Reduce::Sum, Reduce::Max, Reduce::Min], op) {
                Reduce::Sum => builder.output(small, Some(Reduce::Sum)),
                op => builder.output(value.cast(wide) + 0.0, Some(op)),
            }
        }
        builder.finish()
    }

    fn run(&self, cpu: &Cpu, program: &Program) -> Vec<Vec<u64>> {
        let [rows, columns] = self.shape;
        let layouts = [
            [columns, 1],
            [columns, 1],
            [columns + 3, 1],
            [1, rows],
            [2 * columns, 2],
            [0, 1],
            [1, 0],
            [0, 0],
        ];
        let axes = (0..2).filter(|axis| self.reduced >> axis & 1 == 1);
        let reduced = axes.fold(AxisSet::default(), AxisSet::with);
        let mut buffers = Vec::new();
        for (&dtype, &[seed, layout]) in program.inputs.iter().zip(&self.inputs) {
            buffers.push(Buffer::new(dtype, pick(&layouts, layout), self.shape, seed));
        }
        for (output, &[seed, layout, _]) in program.outputs.iter().zip(&self.outputs) {
            let strides = match output.reduce {
                Some(_) => [[0, 1], [1, 0], [0, 0]][self.reduced - 1],
                None => pick(&layouts[..5], layout),
            };
            let mut buffer =
                Buffer::new(program.nodes[output.node].dtype, strides, self.shape, seed);
            buffer.is_dense &= output.reduce.is_none();
            buffers.push(buffer);
        }
        let is_in_place = self.reduced == 0
            && self.inputs[0][1] % layouts.len() < 5
            && buffers[0].dtype == buffers[self.inputs.len()].dtype;
        let places: Vec<_> = buffers.iter_mut().map(Buffer::place).collect();
        let (sources, mut outputs) = (
            &places[..self.inputs.len()],
            places[self.inputs.len()..].to_vec(),
        );
        if is_in_place {
            outputs[0] = sources[0];
        }
        let input = |(at, &[seed, layout]): (usize, &[usize; 2])| match layout / 8 % 4 {
            0 => Input::Scalar(element(seed as u64, program.inputs[at])),
            1 if program.inputs[at] == DType::I64 => Input::Position(&[7, -2]),
            _ => Input::Memory(sources[at]),
        };
        let launch = Launch {
            shape: &self.shape,
            reduced,
            inputs: &self
                .inputs
                .iter()
                .enumerate()
                .map(input)
                .collect::<Vec<_>>(),
            outputs: &outputs,
        };
        // SAFETY: each buffer covers its strides, and only the first input may be an output.
        unsafe {
            cpu.compile(program)
                .unwrap()
                .launch(&launch, &Serial)
                .unwrap()
        };
        buffers.iter().map(Buffer::elements).collect()
    }
}

fn cases() -> impl Strategy<Value = Case> {
    use prop::collection::vec;
    let rows = prop_oneof![Just(1usize), 1usize..5, 30usize..80];
    let columns = prop_oneof![4 => 1usize..20, 4 => 1usize..200, 1 => Just(4200)];
    let operations = prop_oneof![4 => 0usize..12, 1 => 0usize..150]
        .prop_flat_map(|count| vec(prop::array::uniform5(0usize..240), 0..=count));
    (
        (
            0usize..4,
            rows,
            columns,
            prop::sample::select(vec![0, 0, 0, 1, 2, 3]),
        ),
        vec(prop::array::uniform2(0usize..960), 1..7),
        operations,
        vec(prop::array::uniform3(0usize..240), 1..9),
    )
        .prop_map(
            |((palette, rows, columns, reduced), inputs, operations, outputs)| {
                let shape = [rows.min(20_000 / columns), columns];
                // A launch has no reduced axis of length 1.
                let long = usize::from(shape[0] > 1) + 2 * usize::from(columns > 1);
                Case {
                    palette,
                    shape,
                    reduced: reduced & long,
                    inputs,
                    operations,
                    outputs,
                }
            },
        )
}

fn config() -> ProptestConfig {
    let asked = ProptestConfig::default();
    let is_set = |name| std::env::var_os(name).is_some();
    ProptestConfig {
        cases: if is_set("PROPTEST_CASES") {
            asked.cases
        } else {
            1000
        },
        rng_seed: if is_set("PROPTEST_RNG_SEED") {
            asked.rng_seed
        } else {
            RngSeed::Fixed(1)
        },
        failure_persistence: None,
        ..asked
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_jit_matches_the_interpreter(case in cases()) {
        let program = case.program();
        for level in [SimdLevel::Avx2, SimdLevel::Avx512] {
            let cpu = Cpu::new(level);
            cpu.set_jit_policy(JitPolicy::Never);
            let expected = case.run(&cpu, &program);
            prop_assert_eq!(cpu.routines_compiled().unwrap_or(0), 0);
            cpu.set_jit_policy(JitPolicy::Always);
            let found = case.run(&cpu, &program);
            // A bare reduction may be left to the interpreter.
            let is_bare = case.reduced != 0 && program.nodes.len() == program.inputs.len();
            prop_assert!(is_bare || cpu.routines_compiled().unwrap_or(1) == 1, "it was not compiled");
            for (nth, (found, expected)) in found.iter().zip(&expected).enumerate() {
                let wrong = found.iter().zip(expected).enumerate().find(|(_, (a, b))| a != b);
                prop_assert_eq!(wrong, None, "operand {} at {:?} in {:?}", nth, level, program);
            }
        }
    }
}
