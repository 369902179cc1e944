//! Fourier transforms of the lines of an operand, through `ndweave-fft`.
//!
//! Threads share the lines. Those that stride through memory are taken several at a time, so that each
//! cache line is read once. A few very long lines are each cut into many short ones.

mod four_step;

use std::ops::Range;
use std::slice;

use ndweave_fft::{Float, Plan, Transform};
use ndweave_kernel::{Fft, RawOperand, Threads};
use ndweave_layout::{Complex, Result, error};
use smallvec::SmallVec;

use super::micro::Scratch;
use super::try_share;
use crate::lines::Line;
use crate::wide::Wide;

/// The most lines that are taken together, and the most points that those should have in all.
const MOST_LINES: usize = 16;
const MOST_POINTS: usize = 16 << 10;

pub(super) trait Real: Float + Wide<Total = f64> {}
impl<T: Float + Wide<Total = f64>> Real for T {}

/// Changes the transform of the line with this number, before it is stored.
type Finish<'a, T> = &'a (dyn Fn(usize, &mut [Complex<T>]) + Sync);

/// # Safety
///
/// The contract of `Primitive::Fft`, and `T` is the type of the operands' parts.
pub(super) unsafe fn run<T: Real>(
    fft: Fft,
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    threads: &dyn Threads,
) -> Result<()> {
    // SAFETY: both routes need just what the caller gives.
    unsafe {
        match four_step::factors(fft, input, output) {
            Some(factors) => four_step::run::<T>(fft, factors, input, output, threads),
            None => each_line::<T>(fft, input, output, &|_, _| (), threads),
        }
    }
}

/// # Safety
///
/// As for [`run`], except that the two may be the very same complex elements.
unsafe fn each_line<T: Real>(
    fft: Fft,
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    finish: Finish<'_, T>,
    threads: &dyn Threads,
) -> Result<()> {
    let transform = match (input.dtype.is_complex(), output.dtype.is_complex()) {
        (false, _) => Transform::FromReal,
        (_, false) => Transform::ToReal,
        _ if fft.is_inverse => Transform::Inverse,
        _ => Transform::Forward,
    };
    let plan = T::plan(transform, fft.length).ok_or_else(|| {
        error!(
            OutOfMemory,
            "cannot allocate the tables for a transform of {} points", fft.length
        )
    })?;
    let lines = Line::<T>::count(input);
    let is_strided = |it: &RawOperand<'_>| it.strides[it.strides.len() - 1].abs() > 1;
    let together = match is_strided(input) || is_strided(output) {
        true => (MOST_POINTS / fft.length).clamp(4, MOST_LINES).min(lines),
        false => 1,
    };
    let job = Job {
        fft,
        plan,
        input,
        output,
        together,
        finish,
    };
    let cost = fft.cost().saturating_mul(lines);
    try_share(lines.div_ceil(together), cost, threads, &|groups| {
        // SAFETY: the caller vouches for the operands, and `try_share` gives each line to one thread.
        unsafe { job.run(groups.start * together..lines.min(groups.end * together)) }
    })
}

struct Job<'a, T> {
    fft: Fft,
    plan: Plan<T>,
    input: &'a RawOperand<'a>,
    output: &'a RawOperand<'a>,
    /// How many lines are taken at a time.
    together: usize,
    finish: Finish<'a, T>,
}

/// Lines that each lie in a row, `pitch` elements apart.
#[derive(Clone, Copy)]
struct Rows<E> {
    first: *mut E,
    pitch: usize,
    length: usize,
}

impl<E: Copy> Rows<E> {
    /// # Safety
    ///
    /// The row exists and is initialised, and nothing else uses it while the slice lives.
    unsafe fn row<'a>(self, nth: usize) -> &'a mut [E] {
        // SAFETY: the caller vouches for each of these elements.
        unsafe { slice::from_raw_parts_mut(self.first.add(nth * self.pitch), self.length) }
    }

    /// Fills a row from each of the operand's `lines`, cut or padded with `zero`.
    ///
    /// # Safety
    ///
    /// The operand has those lines, of `E`. There are as many rows, which are clear of them or are them.
    unsafe fn load(self, operand: &RawOperand<'_>, lines: Range<usize>, zero: E) {
        let lines: SmallVec<[Line<E>; MOST_LINES]> =
            lines.map(|it| Line::new(operand, it)).collect();
        let kept = lines[0].length.min(self.length);
        // SAFETY: every position is below the lengths of both the line and the row.
        unsafe {
            match &lines[..] {
                [line] if line.stride == 1 => self.first.copy_from(line.first, kept),
                _ => (0..kept).for_each(|at| {
                    for (nth, line) in lines.iter().enumerate() {
                        *self.first.add(nth * self.pitch + at) = *line.at(at);
                    }
                }),
            }
            (0..lines.len()).for_each(|nth| self.row(nth)[kept..].fill(zero));
        }
    }

    /// The reverse of [`Rows::load`], with the same needs, for lines that are as long as the rows.
    unsafe fn store(self, operand: &RawOperand<'_>, lines: Range<usize>) {
        let lines: SmallVec<[Line<E>; MOST_LINES]> =
            lines.map(|it| Line::new(operand, it)).collect();
        for at in 0..self.length {
            for (nth, line) in lines.iter().enumerate() {
                // SAFETY: the position is below the length of both the line and the row.
                unsafe { *line.at(at) = *self.first.add(nth * self.pitch + at) };
            }
        }
    }
}

impl<T: Real> Job<'_, T> {
    /// # Safety
    ///
    /// The operands are as [`each_line`] needs them, and nothing else touches these lines of the output.
    unsafe fn run(&self, lines: Range<usize>) -> Result<()> {
        let (n, results) = (self.fft.length, Line::<T>::new(self.output, 0));
        let is_direct = self.together == 1 && results.stride == 1;
        let (inputs, work) = match &self.plan {
            Plan::Complex(plan) => (0, plan.get_inplace_scratch_len()),
            Plan::FromReal(plan) => (n / 2 + 1, plan.get_scratch_len()),
            Plan::ToReal(plan) => (n / 2 + 1, plan.get_scratch_len()),
        };
        // Rows that lay a power of two apart would all compete for the same sets of the cache.
        let pitches = [inputs + 4, if is_direct { 0 } else { n + 4 }];
        let mut scratch = Scratch::<Complex<T>>::new();
        let room = scratch.reserve(work + self.together * (pitches[0] + pitches[1]))?;
        let (from, to) = (
            room.plus(work),
            room.plus(work + self.together * pitches[0]),
        );
        let reals = |first: *mut Complex<T>, pitch| Rows {
            first: first.cast::<T>(),
            pitch: 2 * pitch,
            length: n,
        };
        let complexes = |first, pitch, length| Rows {
            first,
            pitch,
            length,
        };
        for first in lines.clone().step_by(self.together) {
            let group = first..lines.end.min(first + self.together);
            // SAFETY:
            // - The pool's memory is initialised, and any bits are a float. The working space and the
            //   two sets of rows are separate parts of it, which this call has to itself.
            // - A direct result is one contiguous line of the output, which the caller gives us.
            unsafe {
                let work = slice::from_raw_parts_mut(room.0, work);
                let to = match (is_direct, &self.plan) {
                    (false, _) => to.0,
                    (true, Plan::ToReal(_)) => Line::<T>::new(self.output, first).first.cast(),
                    (true, _) => Line::new(self.output, first).first,
                };
                let spectra = complexes(to, pitches[1], results.length);
                match &self.plan {
                    Plan::Complex(plan) => {
                        spectra.load(self.input, group.clone(), Complex::new(T::ZERO, T::ZERO));
                        for (nth, line) in group.clone().enumerate() {
                            plan.process_with_scratch(spectra.row(nth), work);
                            (self.finish)(line, spectra.row(nth));
                            self.scale(spectra.row(nth), false);
                        }
                    }
                    Plan::FromReal(plan) => {
                        let signals = reals(from.0, pitches[0]);
                        signals.load(self.input, group.clone(), T::ZERO);
                        for nth in 0..group.len() {
                            let (half, mirrored) = spectra.row(nth).split_at_mut(n / 2 + 1);
                            let outcome = plan.process_with_scratch(signals.row(nth), half, work);
                            outcome.expect("the slices have the plan's lengths");
                            // The inverse transform of real values is the conjugate of the forward one.
                            self.scale(half, self.fft.is_inverse);
                            let pairs = mirrored.iter_mut().rev().zip(&half[1..]);
                            pairs.for_each(|(to, from)| {
                                *to = Complex::new(from.re, T::ZERO - from.im)
                            });
                        }
                    }
                    Plan::ToReal(plan) => {
                        let (halves, signals) = (
                            complexes(from.0, pitches[0], n / 2 + 1),
                            reals(to, pitches[1]),
                        );
                        halves.load(self.input, group.clone(), Complex::new(T::ZERO, T::ZERO));
                        for nth in 0..group.len() {
                            let half = halves.row(nth);
                            self.scale(half, !self.fft.is_inverse);
                            // A point that is its own mirror image is real in a Hermitian line.
                            half[0].im = T::ZERO;
                            if n.is_multiple_of(2) {
                                half[n / 2].im = T::ZERO;
                            }
                            let outcome = plan.process_with_scratch(half, signals.row(nth), work);
                            outcome.expect("the slices have the plan's lengths, and real ends");
                        }
                    }
                }
                match &self.plan {
                    _ if is_direct => {}
                    Plan::ToReal(_) => reals(to, pitches[1]).store(self.output, group),
                    _ => spectra.store(self.output, group),
                }
            }
        }
        Ok(())
    }

    /// It also makes each zero positive, as NumPy's mostly are. A negative one would turn the `angle`
    /// of a negative real value from π to -π.
    fn scale(&self, values: &mut [Complex<T>], conjugates: bool) {
        let re = T::from_total(self.fft.scale);
        let im = if conjugates { -re } else { re };
        for it in values {
            *it = Complex::new(it.re * re + T::ZERO, it.im * im + T::ZERO);
        }
    }
}
