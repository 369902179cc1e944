//! One long complex transform as many short ones, which fit the cache and which threads can share.
//!
//! The line is read as a matrix. Each column is transformed, multiplied by twiddle factors, and stored as
//! a row of the output. Transforming the columns of that, in place, leaves the result in order.

use std::f64::consts::TAU;

use ndweave_kernel::{Fft, RawOperand, Threads};
use ndweave_layout::{Complex, Result};

use super::{Real, each_line};
use crate::lines::Line;

const LEAST_LENGTH: usize = 1 << 16;
/// More lines than this keep the threads busy as they are.
const MOST_LINES: usize = 7;
/// How many neighbouring twiddle factors are made from one that is looked up.
const RUN: usize = 32;

/// The rows and columns of that matrix, if the method suits. That depends on shapes alone.
pub(super) fn factors(
    fft: Fft,
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
) -> Option<[usize; 2]> {
    let suits = fft.length >= LEAST_LENGTH
        && input.shape.last() >= Some(&fft.length)
        && Line::<u8>::count(input) <= MOST_LINES
        && input.dtype == output.dtype;
    let most = suits.then(|| fft.length.isqrt())?;
    let rows = (most / 4..=most)
        .rev()
        .find(|&it| fft.length.is_multiple_of(it))?;
    Some([rows, fft.length / rows])
}

/// # Safety
///
/// As for [`super::run`], and [`factors`] gave these.
pub(super) unsafe fn run<T: Real>(
    fft: Fft,
    [rows, columns]: [usize; 2],
    input: &RawOperand<'_>,
    output: &RawOperand<'_>,
    threads: &dyn Threads,
) -> Result<()> {
    let step = if fft.is_inverse { TAU } else { -TAU } / fft.length as f64;
    let root = |power: usize| Complex::cis(step * power as f64);
    let fine: Vec<_> = (0..rows).map(root).collect();
    let coarse: Vec<_> = (0..columns).map(|it| root(it * rows)).collect();
    let twiddle = |power: usize| coarse[power / rows % columns] * fine[power % rows];
    let finish = |column: usize, values: &mut [Complex<T>]| {
        let within: [_; RUN] = std::array::from_fn(|at| twiddle(column * at));
        for (nth, run) in values.chunks_mut(RUN).enumerate() {
            let first = twiddle(column * nth * RUN) * fft.scale;
            for (value, factor) in run.iter_mut().zip(&within) {
                let Complex { re, im } = first * factor;
                *value = *value * Complex::new(T::from_total(re), T::from_total(im));
            }
        }
    };
    let short = |length| Fft {
        length,
        scale: 1.0,
        ..fft
    };
    for nth in 0..Line::<T>::count(input) {
        let [from, to] = [input, output].map(|it| Line::<Complex<T>>::new(it, nth));
        let matrix = |line: &Line<Complex<T>>, shape, strides| RawOperand {
            address: line.first.cast(),
            dtype: input.dtype,
            shape,
            strides,
        };
        let (wide, tall) = ([rows, columns], [columns, rows]);
        let across = [from.stride, from.stride * columns as isize];
        let along = [to.stride * rows as isize, to.stride];
        let down = [along[1], along[0]];
        // SAFETY: each matrix has just the first `length` elements of its line, once each. The caller
        // keeps the input clear of the output, and the second pass is on the very same elements.
        unsafe {
            let (source, target) = (matrix(&from, &tall, &across), matrix(&to, &tall, &along));
            each_line::<T>(short(rows), &source, &target, &finish, threads)?;
            let target = matrix(&to, &wide, &down);
            each_line::<T>(short(columns), &target, &target, &|_, _| (), threads)?;
        }
    }
    Ok(())
}
