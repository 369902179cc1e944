//! Column-major working matrices in scratch memory, and copies to and from the caller's row-major
//! slices.

use faer::dyn_stack::{DynArray, MemStack, StackReq};
use faer::linalg::matmul::dot::inner_prod;
use faer::traits::{ComplexField, RealField};
use faer::{ColRef, Conj, MatMut, MatRef, c64};

use crate::ParallelFor;
use crate::pieces::for_each;

const CACHE_LINE: usize = 64;

/// What elimination needs of a real or a complex number.
pub trait Field:
    ComplexField + Copy + num_traits::NumAssign + std::ops::Neg<Output = Self>
{
    /// A measure by which to choose pivots. It is NaN if any part is.
    fn size(self) -> f64;
    fn real_part(self) -> f64;
    fn conjugate(self) -> Self;
    /// The quotient, which is exactly 1 for equal numbers.
    fn over(self, divisor: Self) -> Self;
    /// The square root of a positive real part.
    fn root(self) -> Self;
}

impl<T: FaerReal> Field for T {
    #[inline(always)]
    fn size(self) -> f64 {
        self.abs().wide()
    }

    fn real_part(self) -> f64 {
        self.wide()
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        self
    }

    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }

    fn root(self) -> Self {
        self.sqrt()
    }
}

impl Field for c64 {
    #[inline(always)]
    fn size(self) -> f64 {
        self.l1_norm()
    }

    fn real_part(self) -> f64 {
        self.re
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        self.conj()
    }

    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        // The squares in the plain formula could overflow or vanish. A power of two scales exactly.
        let size = divisor
            .re
            .abs()
            .max(divisor.im.abs())
            .clamp(f64::MIN_POSITIVE, f64::MAX / 4.0);
        let scale = 1.0 / f64::from_bits(size.to_bits() & 0x7ff << 52);
        (self * scale) / (divisor * scale)
    }

    fn root(self) -> Self {
        self.re.sqrt().into()
    }
}

pub trait FaerReal: RealField + num_traits::Float + num_traits::NumAssign {
    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
}

impl FaerReal for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }

    fn wide(self) -> f64 {
        self.into()
    }
}

impl FaerReal for f64 {
    fn of(value: f64) -> Self {
        value
    }

    fn wide(self) -> f64 {
        self
    }
}

/// The distance between columns. For long ones it is an odd number of cache lines, which spreads a
/// row over the sets of the cache.
fn pitch<T>(rows: usize) -> usize {
    let line = CACHE_LINE / size_of::<T>();
    match rows {
        ..32 => rows,
        _ => (rows.div_ceil(line) | 1) * line,
    }
}

/// The scratch that [`WorkMatrix::zeros`] takes.
pub fn room<T>(rows: usize, columns: usize) -> StackReq {
    StackReq::new_aligned::<T>(pitch::<T>(rows).saturating_mul(columns), CACHE_LINE)
}

pub struct WorkMatrix<'a, T> {
    values: DynArray<'a, T>,
    shape: [usize; 2],
    pitch: usize,
}

impl<'a, T: Field> WorkMatrix<'a, T> {
    /// Also gives the rest of the stack.
    #[inline]
    pub fn zeros(rows: usize, columns: usize, stack: &'a mut MemStack) -> (Self, &'a mut MemStack) {
        let (shape, pitch) = ([rows, columns], pitch::<T>(rows));
        let (values, stack) = stack.make_aligned_with(pitch * columns, CACHE_LINE, |_| T::zero());
        let work = Self {
            values,
            shape,
            pitch,
        };
        (work, stack)
    }

    #[inline]
    pub fn view(&mut self) -> MatMut<'_, T> {
        let [rows, columns] = self.shape;
        MatMut::from_column_major_slice_with_stride_mut(&mut self.values, rows, columns, self.pitch)
    }

    #[inline]
    pub fn column(&mut self, column: usize) -> &mut [T] {
        &mut self.values[column * self.pitch..][..self.shape[0]]
    }

    /// Sets each element to `value(row, column)`, which may read a matrix that lies row by row.
    #[inline]
    pub fn fill(&mut self, split: ParallelFor<'_>, value: impl Fn(usize, usize) -> T + Sync) {
        const WIDTH: usize = 64;
        let ([rows, columns], pitch) = (self.shape, self.pitch);
        let fill = |(first, values): (usize, &mut [T])| {
            in_bands([rows, values.len() / pitch], |row, column| {
                values[column * pitch + row] = value(row, first + column);
            });
        };
        if rows * columns < 1 << 16 {
            return fill((0, &mut self.values));
        }
        let pieces = (0..)
            .step_by(WIDTH)
            .zip(self.values.chunks_mut(WIDTH * pitch));
        for_each(pieces.collect(), split, &fill);
    }

    /// Sets each element of `to`, which has the first of this matrix's rows, each cut to `columns`,
    /// to `value(row, column, element)`.
    #[inline]
    pub fn store<U>(&self, to: &mut [U], columns: usize, value: impl Fn(usize, usize, T) -> U) {
        let (values, pitch) = (&*self.values, self.pitch);
        in_bands([columns, to.len() / columns], |column, row| {
            to[row * columns + column] = value(row, column, values[column * pitch + row]);
        });
    }
}

/// Visits each position, in an order that keeps both sides of a transposing copy in cache.
#[inline(always)]
fn in_bands([inner, outer]: [usize; 2], mut visit: impl FnMut(usize, usize)) {
    const BAND: usize = 16;
    let mut start = 0;
    while start < inner {
        let end = inner.min(start + BAND);
        for slow in 0..outer {
            for fast in start..end {
                visit(fast, slow);
            }
        }
        start = end;
    }
}

/// A column of a part of a working matrix.
#[inline]
pub fn column<T>(matrix: MatMut<'_, T>, at: usize) -> &mut [T] {
    let column = matrix.col_mut(at).try_as_col_major_mut();
    column.expect("it lies column by column").as_slice_mut()
}

#[inline]
pub fn read_column<T>(matrix: MatRef<'_, T>, at: usize) -> &[T] {
    let column = matrix.col(at).try_as_col_major();
    column.expect("it lies column by column").as_slice()
}

/// Two columns, of which the first comes earlier.
#[inline]
pub fn two_columns<T>(matrix: MatMut<'_, T>, first: usize, second: usize) -> [&mut [T]; 2] {
    let (left, right) = matrix.split_at_col_mut(second);
    [column(left, first), column(right, 0)]
}

#[inline]
pub fn dot<T: FaerReal>(a: &[T], b: &[T]) -> T {
    if a.len() < 32 {
        return (a.iter().zip(b)).fold(T::zero(), |sum, (&a, &b)| sum + a * b);
    }
    let (a, b) = (ColRef::from_slice(a), ColRef::from_slice(b));
    inner_prod(a.transpose(), Conj::No, b, Conj::No)
}

/// `to -= factor * terms`.
#[inline]
pub fn subtract_multiple<T: Field>(to: &mut [T], factor: T, terms: &[T]) {
    for (to, &term) in to.iter_mut().zip(terms) {
        *to -= factor * term;
    }
}

/// Where a recursive algorithm cuts `length`, which is over 8: near the middle, at a whole vector.
pub fn half(length: usize) -> usize {
    (length / 2).next_multiple_of(if length > 32 { 16 } else { 4 })
}
