//! Laziness, fusion and threads never change what a program computes.

#[path = "../common/mod.rs"]
mod common;
mod long;

use common::{DEFAULT, exclusive};
use ndweave_array::runtime::{JitPolicy, Settings};
use ndweave_array::{
    Array, Axes, DType, ErrorKind, IndexMode, Order, Result, Slice, Task, flush, host, idx,
};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestCaseResult};

const SERIAL: Settings = Settings {
    serial: true,
    threads: 1,
    machine_code: JitPolicy::Never,
    ..DEFAULT
};
const REGISTERS: usize = 6;
const OPCODES: usize = 30;
/// Those that make reductions along rows, their consumers, and what can get in their way.
const ROW_OPCODES: &[usize] = &[
    0, 1, 2, 4, 6, 7, 8, 10, 14, 15, 16, 17, 20, 22, 24, 24, 25, 26, 27, 28, 29,
];

/// Those that fail, that write to arrays, and that read them and so report a failure.
const FAILURE_OPCODES: &[usize] = &[
    0, 0, 1, 2, 6, 8, 10, 10, 11, 12, 13, 14, 14, 14, 15, 18, 19, 20, 22, 23, 23, 25, 26,
];

/// An opcode, three registers and two parameters. Any numbers make sense, so that cases shrink well.
type Instruction = [usize; 6];

/// What a read saw, or what a call refused.
#[derive(Debug, PartialEq)]
enum Seen {
    Values {
        dtype: DType,
        shape: Vec<usize>,
        digest: u64,
    },
    Error(ErrorKind),
}

fn read(array: &Array) -> Result<Seen> {
    // Through `f64`, so that every NaN can be given the same bits.
    let plain = if array.dtype().is_float() {
        array
            .is_nan()?
            .select(f64::NAN, array.astype(DType::F64)?)?
    } else {
        array.clone()
    };
    let mut bytes = vec![0; plain.nbytes()];
    array.wait_to_read()?;
    host::read_bytes(&plain, &mut bytes)?;
    let digest = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &bytes);
    Ok(Seen::Values {
        dtype: array.dtype(),
        shape: array.shape().to_vec(),
        digest,
    })
}

fn pick<T: Copy>(items: &[T], choice: usize) -> T {
    items[choice % items.len()]
}

fn dtype(choice: usize) -> DType {
    if choice.is_multiple_of(2) {
        DType::F32
    } else {
        pick(DType::REAL, choice / 2)
    }
}

fn fresh(shape: &[usize], seed: usize, dtype: DType) -> Result<Array> {
    let counter = Array::arange(0, shape.iter().product::<usize>(), 1, DType::I64)?;
    (((counter * (seed * 2 + 1)) & 63) * 0.25 - 5)
        .astype(dtype)?
        .reshape(shape)
}

fn view(a: &Array, kind: usize, parameter: usize) -> Result<Array> {
    let axis = (parameter % a.ndim().max(1)) as isize;
    match kind % 10 {
        0 => a.slice_axis(axis, 1..),
        1 => a.slice_axis(axis, ..-1),
        2 => a.slice_axis(axis, Slice::from(..).step(pick(&[2, -2, 3], parameter / 3))),
        3 => a.flip(&[axis]),
        4 => Ok(a.transpose()),
        5 => a.reshape(&[a.size()]),
        6 => a.reshape(&a.shape().iter().rev().copied().collect::<Vec<_>>()),
        7 => a.move_axis(axis, 0)?.at(pick(&[0, 1, -1], parameter / 3)),
        8 => a.slice_axis(axis, pick(&[..0, ..1], parameter / 3)),
        _ if a.dtype().is_integer() => a.reinterpret(
            a.shape(),
            pick(&[DType::U8, DType::I16, DType::U32], parameter),
        ),
        _ => Ok(a.clone()),
    }
}

type Unary = fn(&Array) -> Result<Array>;
type Binary = fn(&Array, &Array) -> Result<Array>;

const UNARY: &[Unary] = &[
    Array::neg,
    Array::abs,
    Array::exp,
    Array::sin,
    Array::tanh,
    Array::sqrt,
    Array::floor,
    Array::sigmoid,
    Array::copy,
];
const BINARY: &[Binary] = &[
    |a, b| a.add(b),
    |a, b| a.sub(b),
    |a, b| a.mul(b),
    |a, b| a.div(b),
    |a, b| a.maximum(b),
    |a, b| a.lt(b),
    |a, b| a.rem(b),
    |a, b| a.gt(0)?.select(a, b),
];

struct Machine {
    shape: Vec<usize>,
    registers: Vec<Array>,
    seen: Vec<Seen>,
}

impl Machine {
    fn step(&mut self, [opcode, target, a, b, p, q]: Instruction) -> Result<()> {
        let (target, a, b) = (
            target % REGISTERS,
            self.registers[a % REGISTERS].clone(),
            self.registers[b % REGISTERS].clone(),
        );
        let axis = (q % a.ndim().max(1)) as isize;
        let last = Axes::from(&[-1, -2][..1 + usize::from(q % 7 == 0)]).keepdims();
        // Floating-point sums may round differently when fused, so those here are of integers.
        let whole = |x: &Array| x.clip(-9, 9)?.astype(DType::I32);
        self.registers[target] = match opcode % OPCODES {
            0 => fresh(&self.shape, p, dtype(q))?,
            1 => pick(UNARY, p)(&a)?,
            2..=4 => pick(BINARY, p)(&a, &b)?,
            5 => pick(BINARY, p)(&view(&a, q, p)?, &view(&b, q ^ 1, p)?)?,
            6 => a.mul(pick(&[0.5, 3.0, -1.0], p))?.add(q % 5)?,
            7 => a.astype(dtype(p))?,
            8 => view(&a, p, q)?,
            9 => view(&a, p, q)?.copy()?,
            10 => return a.assign(&b),
            11 => return view(&a, p, q)?.assign(view(&b, p ^ 1, q)?),
            12 => return view(&a, p, q)?.assign(view(&a, p ^ 1, q)?.add(1)?),
            13 => return view(&a, p, q)?.fill(q % 7),
            14 => return a.add_assign(&b),
            15 => return view(&a, p, q)?.mul_assign(view(&b, p, q)?),
            16 => b.sub(a.min(Axes::from(axis).keepdims())?.astype(DType::I32)?)?,
            17 => whole(&a)?.sum(if p.is_multiple_of(3) {
                Axes::from(..)
            } else {
                Axes::from(axis).keepdims()
            })?,
            18 => {
                let (a, b) = (
                    whole(&a)?.astype(DType::F32)?,
                    whole(&b)?.astype(DType::F32)?,
                );
                let right = b.slice(..4)?.transpose().copy()?;
                b.fill(p % 3)?;
                pick(&[&a, &b], q).matmul(&right)?
            }
            19 => a
                .take(
                    &Array::from_slice(&[0, pick(&[0, -1, 1, 9999], p)], &[2])?,
                    axis,
                    IndexMode::Checked,
                )?
                .max(Axes::from(axis).keepdims())?
                .eq(&b)?,
            20 => {
                return a.assign_at(
                    &idx![Array::from_slice(&[0, pick(&[0, -1, 0, 9999], p)], &[2])?],
                    q % 7,
                );
            }
            21 => a.sort(axis, Order::Ascending)?,
            22 if p.is_multiple_of(8) => {
                return Task::new("fail")
                    .write(&a)
                    .push(|_, _| Err(ndweave_array::Error::new(ErrorKind::Index, "on purpose")));
            }
            22 => {
                if p.is_multiple_of(3) {
                    flush();
                }
                Array::empty(&self.shape, dtype(q))?
            }
            24 => {
                let shifted = pick(UNARY, p)(&a.sub(a.max(last.clone())?)?)?;
                shifted.div(whole(&shifted.mul(&b)?)?.sum(last)?.add(1)?)?
            }
            // Of 0 and -0, either may be the extreme. Adding 0 gives the same for both.
            25 => return a.assign(a.sub(b.min(last)?.add(0)?)?),
            26 => return view(&a, p % 4, a.ndim().max(1) - 1)?.assign(b.max(last)?.add(0)?),
            27 => {
                let gaps = a.sub(b.min(last.clone())?)?;
                view(&gaps, p % 5, q)?.abs()?.max(last)?
            }
            28 => view(&a.astype(dtype(p))?, q, p)?.copy()?,
            29 => {
                // The register gives up its array, so that the result may take over its memory.
                self.registers[target] = b.neg()?;
                self.registers[target].wait_to_read()?;
                pick(BINARY, p)(&self.registers[target], &a)?
            }
            _ => {
                self.seen.push(read(&a)?);
                return Ok(());
            }
        };
        Ok(())
    }

    fn run(
        shape: &[usize],
        program: &[Instruction],
        mut after_each: impl FnMut(&Self),
    ) -> Vec<Seen> {
        let registers = (0..REGISTERS)
            .map(|seed| fresh(shape, seed, dtype(seed * seed)).unwrap())
            .collect();
        let mut machine = Self {
            shape: shape.to_vec(),
            registers,
            seen: Vec::new(),
        };
        for &instruction in program
            .iter()
            .chain(&std::array::from_fn::<_, REGISTERS, _>(|at| {
                [23, 0, at, 0, 0, 0]
            }))
        {
            if let Err(error) = machine.step(instruction) {
                machine.seen.push(Seen::Error(error.kind()));
            }
            after_each(&machine);
        }
        machine.seen
    }
}

fn programs() -> impl Strategy<Value = Vec<Instruction>> {
    prop::collection::vec(prop::array::uniform6(0usize..240), 1..80)
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    let small = prop::sample::select(vec![
        vec![],
        vec![0, 3],
        vec![7],
        vec![4, 4],
        vec![5, 5],
        vec![3, 1, 6],
        vec![3, 3, 3],
        vec![37, 41],
    ]);
    prop_oneof![12 => small, 1 => prop::sample::select(vec![vec![257, 257], vec![70_001], vec![9000, 3]])]
}

fn settings() -> impl Strategy<Value = Settings> {
    (
        1usize..5,
        prop::sample::select(vec![0, 0, 8, 2048]),
        prop_oneof![Just(DEFAULT.window_steps), 1usize..64],
        prop::sample::select(vec![
            JitPolicy::Always,
            JitPolicy::Always,
            JitPolicy::WhenHot,
            JitPolicy::Never,
        ]),
    )
        .prop_map(|(threads, small, window_steps, machine_code)| Settings {
            threads,
            small,
            window_steps,
            machine_code,
            ..DEFAULT
        })
}

fn check_against_serial(
    shape: &[usize],
    program: &[Instruction],
    settings: Settings,
) -> TestCaseResult {
    let [expected, actual] = [SERIAL, settings].map(|settings| {
        let _turn = exclusive(settings);
        Machine::run(shape, program, |_| ())
    });
    prop_assert_eq!(actual, expected);
    Ok(())
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for a longer or a different run.
fn config(cases: u32) -> ProptestConfig {
    let asked = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() {
        asked.cases
    } else {
        cases
    };
    let rng_seed = if asked.rng_seed == RngSeed::Random {
        RngSeed::Fixed(1)
    } else {
        asked.rng_seed
    };
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        ..asked
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn any_schedule_matches_program_order(program in programs(), shape in shapes(), settings in settings()) {
        check_against_serial(&shape, &program, settings)?;
    }
}

proptest! {
    #![proptest_config(config(400))]

    /// Fusion decides neither which writes a failure undoes, nor which read ends it.
    #[test]
    fn failed_writes_leave_what_program_order_says(program in programs(), shape in shapes(), settings in settings()) {
        let mut program = program;
        program.iter_mut().for_each(|[opcode, ..]| *opcode = pick(FAILURE_OPCODES, *opcode));
        check_against_serial(&shape, &program, settings)?;
    }
}

proptest! {
    #![proptest_config(config(150))]

    /// The threads' steps interleave in one window. They also all add to one array, which commutes.
    #[test]
    fn threads_that_share_the_window_match_running_in_turn(
        programs in prop::collection::vec(programs(), 2..5),
        shape in shapes(),
        settings in settings(),
    ) {
        let run = |total: &Array, program: &[Instruction]| {
            Machine::run(&shape, program, |machine| total.slice(1..).unwrap().add_assign(machine.seen.len()).unwrap())
        };
        let expected = {
            let (_turn, total) = (exclusive(SERIAL), Array::zeros(&[5000], DType::I64)?);
            (programs.iter().map(|program| run(&total, program)).collect::<Vec<_>>(), read(&total)?)
        };
        let (_turn, total) = (exclusive(settings), Array::zeros(&[5000], DType::I64)?);
        let seen: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = programs.iter().map(|program| scope.spawn(|| run(&total, program))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        prop_assert_eq!((seen, read(&total)?), expected);
    }
}

proptest! {
    #![proptest_config(config(40))]

    /// Only large arrays run row by row, or give their memory to a result.
    #[test]
    fn large_programs_along_rows_match_program_order(
        program in prop::collection::vec(prop::array::uniform6(0usize..240), 1..14),
        shape in prop::sample::select(vec![
            vec![257, 257], vec![23_000, 3], vec![7000, 10], vec![17, 4100], vec![5, 7, 2000], vec![20, 110, 33],
        ]),
        settings in settings(),
    ) {
        let mut program = program;
        program.iter_mut().for_each(|[opcode, ..]| *opcode = pick(ROW_OPCODES, *opcode));
        check_against_serial(&shape, &program, settings)?;
    }
}
