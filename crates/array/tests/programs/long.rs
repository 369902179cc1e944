//! Programs of several hundred steps on large arrays, whose results are named, dropped, overwritten,
//! saved by the tape and exported. Any of those may never be stored, or be computed twice.

use ndweave_array::exchange::Export;
use ndweave_array::runtime::Settings;
use ndweave_array::{
    Array, Axes, DType, IndexMode, Padding, Result, Slice, autograd, idx, waitall,
};
use proptest::prelude::*;

use super::common::{DEFAULT, exclusive};
use super::{Instruction, SERIAL, Seen, config, fresh, pick, read};

/// Arrays that shrink below this many elements are made anew, since they would be stored anyway.
const LEAST_SIZE: usize = 40_000;

struct Machine {
    shape: Vec<usize>,
    /// The variables, with the one that was assigned last at the end.
    named: Vec<Array>,
    /// A variable of the tape, and a result that was recorded from it.
    recorded: Option<[Array; 2]>,
    export: Option<Export>,
    seen: Vec<Seen>,
}

/// A box of that shape somewhere within the array, perhaps reversed along one axis.
fn crop(a: &Array, shape: &[usize], choice: usize) -> Result<Array> {
    let mut view = a.clone();
    for (axis, &extent) in shape.iter().enumerate() {
        let start = (choice >> (2 * axis)) % (a.shape()[axis] - extent + 1);
        view = view.slice_axis(axis as isize, start..start + extent)?;
    }
    match choice % 23 {
        0 => view.flip(&[(choice % shape.len()) as isize]),
        _ => Ok(view),
    }
}

impl Machine {
    /// Mostly a recent one, as in a real function.
    fn variable(&self, choice: usize) -> Array {
        let reach = if choice.is_multiple_of(4) {
            usize::MAX
        } else {
            3
        };
        let back = choice / 4 % self.named.len().min(reach);
        self.named[self.named.len() - 1 - back].clone()
    }

    fn step(&mut self, [opcode, target, a, b, p, q]: Instruction, calm: usize) -> Result<()> {
        let (a, b) = (self.variable(a), self.variable(b));
        let axis = (q % a.ndim()) as isize;
        let common: Vec<_> = a
            .shape()
            .iter()
            .zip(b.shape())
            .map(|(a, b)| *a.min(b))
            .collect();
        let (left, right) = (crop(&a, &common, p)?, crop(&b, &common, q)?);
        let along = |a: &Array, range: Slice| a.slice_axis(axis, range);
        // Most of the rarer instructions close the window, which a calm program lets fill up.
        let result = match if opcode % calm == 0 {
            12 + target % 14
        } else {
            opcode % 12
        } {
            0 | 1 => left.add(right)?.mul(0.5)?,
            2 => left.mul(0.25)?.sub(right.mul(0.75)?)?,
            3 => left.gt(&right)?.select(&left, right.neg()?)?,
            4 => a.sin()?,
            5 => along(&a, (1..).into())?
                .sub(along(&a, (..-1).into())?)?
                .mul(0.5)?,
            6 => a.roll(pick(&[1, -1, 3, 0, 17], p), axis)?,
            7 if p % 4 == 0 => a.transpose().mul(0.5)?.transpose(),
            7 => a.astype(pick(&[DType::F32, DType::F64, DType::F64], p))?,
            8 => {
                let cut = pick(&[1, -1, 5, a.shape()[axis as usize] as isize / 2], p);
                Array::concatenate(
                    &[
                        along(&left, (cut..).into())?.neg()?,
                        along(&right, (..cut).into())?,
                    ],
                    axis,
                )?
            }
            9 => {
                let padded = a.pad(&vec![(1 + p % 2, 1); a.ndim()], Padding::Constant(1.into()))?;
                crop(&padded, a.shape(), p)?
                    .sub(crop(&padded, a.shape(), q)?)?
                    .mul(0.5)?
            }
            10 => {
                let table = b.reshape(&[b.size()])?;
                table.take(&a.mul(9999)?.astype(DType::I32)?, 0, IndexMode::Clip)?
            }
            11 => a.cumsum(-1)?.mul(0.01)?.sin()?,
            12 => return left.assign(right.mul(0.5)?),
            13 => return left.add_assign(right.mul(0.25)?),
            14 | 15 => {
                let reach = pick(&[1, 1, 2, 5], p);
                let sum =
                    along(&a, (2 * reach..).into())?.add(along(&a, (..-2 * reach).into())?)?;
                return along(&a, (reach..-reach).into())?.assign(sum.mul(0.5)?);
            }
            16 => {
                // A function returns.
                self.named.drain(3..(self.named.len() - 2).max(3));
                return Ok(());
            }
            17 => {
                self.seen.push(read(&a)?);
                return Ok(());
            }
            18 => {
                let few = a.take(
                    &Array::from_slice(&[0, -1], &[2])?,
                    axis,
                    IndexMode::Checked,
                )?;
                self.seen.push(read(&few)?);
                return Ok(());
            }
            19 => return a.assign_at(&idx![Array::from_slice(&[0, -2], &[2])?], q % 3),
            20 => {
                self.export = (p % 4 == 0).then(|| Export::new(&a)).transpose()?;
                return Ok(());
            }
            21 => return waitall(),
            22 => {
                let variable = a.copy()?;
                variable.attach_grad()?;
                let result =
                    autograd::record(|| variable.mul(0.5)?.sin()?.mul(&a)?.sin()?.mul(&variable))?;
                self.recorded = Some([variable, result.clone()]);
                result.detach()
            }
            23 => match self.recorded.take() {
                Some([variable, result]) => {
                    result.backward().map(|()| variable.grad())?.unwrap_or(a)
                }
                None => a,
            },
            24 => a.sub(a.max(Axes::from(-1).keepdims())?.add(0)?)?.mul(0.5)?,
            _ => fresh(a.shape(), p, DType::F64)?.mul(0.1)?.add(&a)?,
        };
        let result = match result.size() < LEAST_SIZE || result.shape().iter().any(|&it| it < 12) {
            true => fresh(&self.shape, p, DType::F64)?,
            false => result,
        };
        if target % 3 == 0 && self.named.len() > 4 {
            self.named.remove(self.named.len() - 1 - target / 3 % 2);
        }
        self.named.push(result);
        Ok(())
    }

    fn run(shape: &[usize], program: &[Instruction], calm: usize) -> Result<Vec<Seen>> {
        let mut machine = Self {
            shape: shape.to_vec(),
            named: (0..3)
                .map(|seed| fresh(shape, seed, DType::F64))
                .collect::<Result<_>>()?,
            recorded: None,
            export: None,
            seen: Vec::new(),
        };
        program.iter().try_for_each(|&it| machine.step(it, calm))?;
        let kept: Vec<_> = machine.named.drain(..).rev().step_by(9).collect();
        kept.iter()
            .try_for_each(|it| read(it).map(|seen| machine.seen.push(seen)))?;
        Ok(machine.seen)
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn long_programs_give_the_serial_engines_bits(
        program in prop::collection::vec(prop::array::uniform6(0usize..2520), 1..400),
        shape in prop::sample::select(vec![vec![90_001], vec![600, 290], vec![70, 51, 53], vec![1100, 250], vec![300_001]]),
        calm in prop::sample::select(vec![3, 7, 29, 211]),
        threads in 1usize..5,
    ) {
        let [expected, actual] = [SERIAL, Settings { threads, ..DEFAULT }].map(|settings| {
            let _turn = exclusive(settings);
            Machine::run(&shape, &program, calm)
        });
        prop_assert_eq!(actual?, expected?);
    }
}
