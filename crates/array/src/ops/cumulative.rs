//! Running sums, products and extremes along an axis, and differences, which undo a running sum.

use ndweave_kernel::Primitive;
use ndweave_layout::{DType, Result};

use super::is_plain_on_host;
use super::reduce::total_dtype;
use crate::array::operator;
use crate::{Array, tape};

tape::operations! {
    /// See [`Array::cumsum`].
    CumSum = "cumsum" { axis: isize } => |[x]| x.cumsum(axis);
    /// See [`Array::cumprod`].
    CumProd = "cumprod" { axis: isize } => |[x]| x.cumprod(axis);
}

/// The greatest or the least value so far along an axis, with no gradient. From a NaN on, it is NaN.
pub fn running_extreme(x: &Array, axis: isize, greatest: bool) -> Result<Array> {
    operator("accumulate", &[x], || {
        let (wide, line) = (x.dtype().wide(), (axis, x.extent(axis)?));
        let primitive = ("accumulate", Primitive::RunningExtreme { greatest }, 8);
        let [extremes] = x.detach().along_axis(primitive, line, wide, [wide])?;
        extremes.into_dtype(x.dtype())
    })
}

impl Array {
    fn cumulative(&self, name: &'static str, axis: isize, product: bool) -> Result<Self> {
        operator(name, &[self], || {
            let (dtype, line) = (total_dtype(self.dtype()), (axis, self.extent(axis)?));
            if dtype.is_complex() && product {
                let primitive = (name, Primitive::ComplexProducts, 40);
                return self
                    .along_axis(primitive, line, dtype, [dtype])
                    .map(|[it]| it);
            } else if dtype.is_complex() {
                let of = |part: Self| part.cumulative(name, axis, false);
                return of(self.real()?)?.complex(of(self.imag()?)?);
            }
            // As a step, it can be a stage of row fusion, between the kernels before and after it.
            let is_last = axis == -1 || axis + 1 == self.ndim() as isize;
            if is_last
                && line.1 > 1
                && self.size() >= (16 * line.1).max(64 << 10)
                && is_plain_on_host(&[self])
                && self.strides().last() == Some(&1)
            {
                return self
                    .in_dtype(dtype.wide())?
                    .accumulated_in_kernel(product)?
                    .into_dtype(dtype);
            }
            let primitive = (name, Primitive::Cumulative { product }, 12);
            let [totals] = self.along_axis(primitive, line, dtype.wide(), [dtype.wide()])?;
            totals.into_dtype(dtype)
        })
    }

    /// The running sums along an axis. Integers and `bool` give 64-bit integers.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::ones(&[3], DType::F32)?.cumsum(0)?.to_vec::<f32>()?, [1., 2., 3.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumsum(&self, axis: isize) -> Result<Self> {
        let forward = || self.cumulative("cumsum", axis, false);
        let label = || CumSum { axis };
        tape::record_op(label, "cumsum", &[self], forward, |entry, _| {
            entry.gradient(0, [], move |output_grad, []| {
                output_grad.flip(&[axis])?.cumsum(axis)?.flip(&[axis])
            });
        })
    }

    /// The running products along an axis. Integers and `bool` give 64-bit integers.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// assert_eq!(Array::full(&[3], 2, DType::F32)?.cumprod(0)?.to_vec::<f32>()?, [2., 4., 8.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumprod(&self, axis: isize) -> Result<Self> {
        let forward = || self.cumulative("cumprod", axis, true);
        let label = || CumProd { axis };
        tape::record_op(label, "cumprod", &[self], forward, |entry, products| {
            entry.gradient(0, [self, products], move |output_grad, [x, products]| {
                // The gradient at `i` is the product before it, times `s[i] = output_grad[i] + x[i + 1] s[i + 1]`.
                // Doubling the reach of that recurrence needs no division, so zeros are right too.
                let (x, products) = (&x.conj_if_complex()?, &products.conj_if_complex()?);
                let (mut sums, mut factors) = (output_grad.clone(), shifted(x, axis, -1, 0)?);
                let length = x.extent(axis)?;
                for reach in (0..length.next_power_of_two().ilog2()).map(|bit| -1 << bit) {
                    sums = sums.add(factors.mul(shifted(&sums, axis, reach, 0)?)?)?;
                    factors = factors.mul(shifted(&factors, axis, reach, 0)?)?;
                }
                sums.mul(shifted(products, axis, 1, 1)?)
            });
        })
    }

    /// Each element less the one before it along an axis, taken `times` times over. For `bool` it
    /// is whether the two differ. With `times` of 0, the result is this array itself.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let squares = Array::from_slice(&[1, 4, 9, 16], &[4])?;
    /// assert_eq!(squares.diff(1, 0)?.to_vec::<i32>()?, [3, 5, 7]);
    /// assert_eq!(squares.diff(2, 0)?.to_vec::<i32>()?, [2, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn diff(&self, times: usize, axis: isize) -> Result<Self> {
        operator("diff", &[self], || {
            (0..times.min(self.extent(axis)?)).try_fold(self.clone(), |values, _| {
                let (later, earlier) = (
                    values.slice_axis(axis, 1..)?,
                    values.slice_axis(axis, ..-1)?,
                );
                match values.dtype() {
                    DType::Bool => later.ne(earlier),
                    _ => later.sub(earlier),
                }
            })
        })
    }
}

/// The values `by` places further along `axis`, with `fill` in the places that they leave.
fn shifted(x: &Array, axis: isize, by: isize, fill: i32) -> Result<Array> {
    let gap = x.slice_axis(axis, ..by.abs())?.full_like(fill)?;
    match by > 0 {
        true => Array::concatenate(&[gap, x.slice_axis(axis, ..-by)?], axis),
        false => Array::concatenate(&[x.slice_axis(axis, -by..)?, gap], axis),
    }
}
