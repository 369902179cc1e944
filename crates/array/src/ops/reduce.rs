//! Reductions. Each is an elementwise op whose values are combined, so it fuses with what comes before it.

use ndweave_kernel::{Primitive, Reduce, Unary, Value};
use ndweave_layout::{AxisSet, DType, Dims, Result, Storage, rules};

use super::{Axes, is_plain_on_host, run_primitive};
use crate::array::sparse_operator as operator;
use crate::elementwise::binary::unless_zero;
use crate::elementwise::complex::{scaled, squared_magnitude};
pub(super) use crate::elementwise::total_dtype;
use crate::elementwise::unary::slope_of_abs;
use crate::elementwise::{Arg, ElementwiseOp, SUM, Types};
use crate::{Array, Padding, elementwise_ops, idx, runtime, tape};

fn unless_nan(x: Value<'_>, instead: f64) -> Value<'_> {
    x.is_nan().select(x.constant(instead), x)
}

elementwise_ops! {
    PROD = "prod", Arithmetic, |x| x;
    MAX = "max", Arithmetic, |x| x;
    MIN = "min", Arithmetic, |x| x;
    NANSUM = "nansum", Arithmetic + Complex, |x| unless_nan(x, 0.0) => |y, g| [x.eq(x).select(g, 0.0)];
    NANPROD = "nanprod", Arithmetic + Complex, |x| unless_nan(x, 1.0) => |y, g| [x.eq(x).select(g, 0.0)];
    ANY = "any", Predicate + Complex, |x| x.ne(0.0);
    ALL = "all", Predicate + Complex, |x| x.eq(0.0);
    SUM_OF_ABS = "norm", Arithmetic, |x| x.abs() => |y, g| [g * slope_of_abs(x)];
    SUM_OF_SQUARES = "norm", Arithmetic + Complex, |x| squared_magnitude(x);
    SUM_OF_SCALED_SQUARES = "norm", Arithmetic + Complex, |x, scale| squared_magnitude(scaled(x, 1.0 / scale.real()));
    LARGEST_PART = "norm", Magnitude + Complex, |z| z.real().abs().max(z.imag().abs());
    SUM_OF_DEVIATIONS = "var", Arithmetic + Complex, |x, mean| squared_magnitude(x - mean)
        => |y, g| [g * 2.0 * (x - mean).conj(), g * 2.0 * (mean - x).conj()];
    DEVIATION = "std", Float, |variance| variance.unary(Unary::Sqrt) => |y, g| [g / unless_zero(y + y)];
    NORM_GRADIENT = "norm gradient", Arithmetic, |output_grad, x, norm| output_grad * (x / unless_zero(norm))
        => |y, g| [g * (x / unless_zero(norm)), g * output_grad / unless_zero(norm), -g * y / unless_zero(norm)];
}

tape::operations! {
    /// The greatest or the least values over some axes, which remain with length 1.
    Extreme = "extreme" { combine: Reduce, axes: AxisSet, ties_share: bool }
        => |[x]| x.extreme(combine, &Axes::from(axes).keepdims(), ties_share);
    /// The product over some axes, which remain with length 1.
    Product = "product" { axes: AxisSet } => |[x]| x.product(&PROD, &Axes::from(axes).keepdims());
    /// The Euclidean norm over some axes, which remain with length 1.
    Norm = "norm" { axes: AxisSet } => |[x]| x.norm_l2(Axes::from(axes).keepdims());
}

/// The dtype of a mean of `dtype`.
pub fn mean_dtype(dtype: DType) -> DType {
    if dtype.is_inexact() {
        dtype
    } else {
        DType::F64
    }
}

/// The float in which an operator on real numbers computes for `dtype`: `float32` for that and the
/// 16-bit floats, and otherwise `float64`. A complex dtype is its own.
pub fn working_dtype(dtype: DType) -> DType {
    mean_dtype(dtype).wide()
}

impl Array {
    /// Checks the axes and runs a reduction. `body` must keep the reduced axes with length 1, and they
    /// are removed here unless the caller asked for `keepdims`.
    pub(super) fn reduction(
        &self,
        name: &'static str,
        axes: &Axes,
        body: impl FnOnce(AxisSet) -> Result<Self>,
    ) -> Result<Self> {
        operator(name, &[self], || {
            let set = axes.resolve(self.ndim())?;
            let result = body(set)?;
            if axes.keepdims {
                Ok(result)
            } else {
                result.reshape(&rules::reduced(self.shape(), set, false))
            }
        })
    }

    /// Combines an elementwise op of the elements in the wide form of `dtype`.
    fn fold(
        &self,
        op: &'static ElementwiseOp,
        combine: Reduce,
        axes: AxisSet,
        dtype: DType,
    ) -> Result<Self> {
        if std::ptr::eq(op, &SUM)
            && let Some(count) = self.scan_mask(Primitive::CountNonzero, axes)
        {
            return count?.into_dtype(dtype.wide());
        }
        op.typed(&[Arg::Array(self)], Types::all(dtype.wide()))
            .reduce(combine, axes)
    }

    fn total(&self, op: &'static ElementwiseOp, axes: &Axes, dtype: DType) -> Result<Self> {
        self.reduction(op.name, axes, |axes| {
            self.fold(op, Reduce::Sum, axes, dtype)?.into_dtype(dtype)
        })
    }

    /// The maximum or the minimum. Each element that equals it gets the whole gradient, or an equal
    /// part of it if `ties_share`.
    fn extreme(&self, combine: Reduce, axes: &Axes, ties_share: bool) -> Result<Self> {
        let op = if combine == Reduce::Max { &MAX } else { &MIN };
        self.reduction(op.name, axes, |axes| {
            let forward = || {
                self.fold(op, combine, axes, self.dtype())?
                    .into_dtype(self.dtype())
            };
            let label = || Extreme {
                combine,
                axes,
                ties_share,
            };
            tape::record_op(label, op.name, &[self], forward, |entry, extreme| {
                entry.gradient(0, [self, extreme], move |output_grad, [x, extreme]| {
                    if !ties_share {
                        return x.eq(extreme)?.select(output_grad, 0);
                    }
                    // If the result is NaN, no element equals it, and the count would be 0.
                    let ties = x.eq(extreme)?.count(&ANY, axes)?.maximum(1)?;
                    let share =
                        output_grad.div(ties.into_dtype(working_dtype(output_grad.dtype()))?)?;
                    x.eq(extreme)?.select(share, 0)
                });
            })
        })
    }

    fn product(&self, op: &'static ElementwiseOp, axes: &Axes) -> Result<Self> {
        self.reduction(op.name, axes, |axes| {
            let dtype = total_dtype(self.dtype());
            let is_staged = tape::is_recording() || dtype.is_complex();
            let factors = match std::ptr::eq(op, &NANPROD) && is_staged {
                true => &op.with(&[Arg::Array(self)])?.evaluate()?,
                false => self,
            };
            let forward = || match dtype.is_complex() {
                true => complex_product(factors, axes),
                false => (factors.fold(op, Reduce::Product, axes, dtype)?).into_dtype(dtype),
            };
            let label = || Product { axes };
            tape::record_op(label, op.name, &[factors], forward, |entry, _| {
                entry.gradient(0, [factors], move |output_grad, [x]| {
                    let x = x.in_dtype(dtype.wide())?.into_storage(Storage::Dense)?;
                    output_grad.mul(cofactors(&x, axes)?.conj_if_complex()?)
                });
            })
        })
    }

    pub(super) fn count_over(&self, axes: AxisSet) -> usize {
        axes.iter().map(|axis| self.shape()[axis]).product()
    }

    fn wide_mean(&self, axes: AxisSet) -> Result<Self> {
        self.fold(&SUM, Reduce::Sum, axes, mean_dtype(self.dtype()))?
            .div(self.count_over(axes))
    }

    fn wide_variance(&self, axes: AxisSet, ddof: usize) -> Result<Self> {
        let mean = &self.wide_mean(axes)?;
        let args = [Arg::Array(self), Arg::Array(mean)];
        let total = SUM_OF_DEVIATIONS
            .typed(
                &args,
                Types::all(mean.dtype()).giving(mean.dtype().to_real()),
            )
            .reduce(Reduce::Sum, axes)?;
        total.div(self.count_over(axes).saturating_sub(ddof))
    }

    /// Counts or searches a whole mask by the vector, where a kernel would widen each byte. A mask that
    /// has yet to be computed is better off in a kernel, which never stores it.
    #[inline]
    fn scan_mask(&self, primitive: Primitive, axes: AxisSet) -> Option<Result<Self>> {
        let is_scanned = self.dtype() == DType::Bool
            && self.size() > runtime::SMALL_AT_MOST
            && self.count_over(axes) == self.size()
            && self.is_contiguous()
            && is_plain_on_host(&[self])
            && !runtime::is_pending(self.buffer());
        is_scanned.then(|| {
            let is_count = primitive == Primitive::CountNonzero;
            let dtype = if is_count { DType::I64 } else { DType::Bool };
            let result =
                self.new_result_in_operator(&rules::reduced(self.shape(), axes, true), dtype)?;
            let name = if is_count { "count_nonzero" } else { "any" };
            run_primitive(name, primitive, &[self], &[&result], self.size() / 16).map(|()| result)
        })
    }

    fn has_true(&self, axes: AxisSet) -> Result<Self> {
        let scanned = self.scan_mask(Primitive::Contains(true), axes);
        scanned.unwrap_or_else(|| self.count(&ANY, axes)?.ne(0))
    }

    fn has_no_false(&self, axes: AxisSet) -> Result<Self> {
        match self.scan_mask(Primitive::Contains(false), axes) {
            Some(has_false) => has_false?.logical_not(),
            None => self.count(&ALL, axes)?.eq(0),
        }
    }

    fn count_true(&self, axes: AxisSet) -> Result<Self> {
        let scanned = self.scan_mask(Primitive::CountNonzero, axes);
        scanned.unwrap_or_else(|| self.count(&ANY, axes))
    }

    /// How many elements make the op true.
    fn count(&self, op: &'static ElementwiseOp, axes: AxisSet) -> Result<Self> {
        op.typed(
            &[Arg::Array(self)],
            Types::all(self.dtype()).giving(DType::I64),
        )
        .reduce(Reduce::Sum, axes)
    }
}

/// Defines methods of `Array`. Each entry has the name, the answer for the values 1, 2 and 6, which
/// makes the documentation's example, and the body.
macro_rules! reductions {
    ($($(#[$doc:meta])* $method:ident = $answer:literal, |$array:ident, $axes:ident| $body:expr;)*) => {
        /// Reductions.
        impl Array {$(
            $(#[$doc])*
            ///
            /// ```
            /// # use ndweave_array::*;
            /// let a = Array::from_slice(&[1., 2., 6.], &[3])?;
            #[doc = concat!("assert_eq!(a.", stringify!($method), "(..)?.to_string(), \"", stringify!($answer), "\");")]
            /// # Ok::<(), Error>(())
            /// ```
            pub fn $method(&self, axes: impl Into<Axes>) -> Result<Self> {
                let ($array, $axes) = (self, &axes.into());
                $body
            }
        )*}
    };
}

reductions! {
    /// The sum. Integers and `bool` give 64-bit integers.
    sum = 9.0, |x, axes| x.total(&SUM, axes, total_dtype(x.dtype()));
    /// The product. Integers and `bool` give 64-bit integers.
    prod = 12.0, |x, axes| x.product(&PROD, axes);
    /// The sum, with NaN counted as 0.
    nansum = 9.0, |x, axes| x.total(&NANSUM, axes, total_dtype(x.dtype()));
    /// The product, with NaN counted as 1.
    nanprod = 12.0, |x, axes| x.product(&NANPROD, axes);
    /// The greatest value, or NaN if there is one.
    max = 6.0, |x, axes| x.extreme(Reduce::Max, axes, false);
    /// The least value, or NaN if there is one.
    min = 1.0, |x, axes| x.extreme(Reduce::Min, axes, false);
    /// The mean. Integers and `bool` give `float64`.
    mean = 3.0, |x, axes| x.reduction("mean", axes, |axes| x.wide_mean(axes)?.into_dtype(mean_dtype(x.dtype())));
    /// Whether any value is not zero.
    any = true, |x, axes| x.reduction("any", axes, |axes| x.has_true(axes));
    /// Whether no value is zero.
    all = true, |x, axes| x.reduction("all", axes, |axes| x.has_no_false(axes));
    /// How many values are not zero, as `int64`.
    count_nonzero = 3, |x, axes| x.reduction("count_nonzero", axes, |axes| x.count_true(axes));
    /// The sum of the absolute values.
    norm_l1 = 9.0, |x, axes| match x.dtype() {
        complex if complex.is_complex() => x.abs()?.total(&SUM_OF_ABS, axes, complex.to_real()),
        real => x.total(&SUM_OF_ABS, axes, mean_dtype(real)),
    };
    /// The square root of the sum of the squares, which do not overflow or vanish on the way.
    norm_l2 = 6.4031242374328485, |x, axes| x.reduction("norm", axes, |axes| norm_l2(x, axes));
}

/// [`Array::max`], except that elements that tie share the gradient equally.
pub fn max_sharing_ties(x: &Array, axes: Axes) -> Result<Array> {
    x.extreme(Reduce::Max, &axes, true)
}

/// [`Array::min`], except that elements that tie share the gradient equally.
pub fn min_sharing_ties(x: &Array, axes: Axes) -> Result<Array> {
    x.extreme(Reduce::Min, &axes, true)
}

/// For each element, the product of the others over `axes`. It never divides, so it is right at
/// zeros, and so are its own derivatives.
pub(super) fn cofactors(x: &Array, axes: AxisSet) -> Result<Array> {
    /// Pairs each element of a row's first half with one of its second, and recurses on the pairs'
    /// products. An element's answer is its partner times the product of all the other pairs.
    fn of_rows(rows: &Array) -> Result<Array> {
        let (count, length) = (rows.shape()[0], rows.shape()[1]);
        if length == 1 {
            return rows.full_like(1);
        }
        let half = length.div_ceil(2);
        let even = rows.pad(&[(0, 0), (0, length % 2)], Padding::Constant(1.into()))?;
        let halves = even.reshape(&[count, 2, half])?;
        let other_pairs = of_rows(
            &halves
                .index(&idx![.., 0])?
                .mul(halves.index(&idx![.., 1])?)?,
        )?;
        let others = halves.flip(&[1])?.mul(other_pairs.expand_dims(1)?)?;
        others.reshape(&[count, 2 * half])?.slice_axis(1, ..length)
    }

    let order: Dims<_> = axes
        .complement(x.ndim())
        .iter()
        .chain(axes.iter())
        .collect();
    let (moved, length) = (x.view(x.layout().permuted(&order)), x.count_over(axes));
    let others = of_rows(&moved.reshape(&[x.size() / length, length])?)?.reshape(moved.shape())?;
    let mut back: Dims<_> = (0..x.ndim()).collect();
    back.sort_by_key(|&at| order[at]);
    Ok(others.view(others.layout().permuted(&back)))
}

/// The two parts of a product do not combine each on its own, so no kernel can reduce them.
fn complex_product(x: &Array, axes: AxisSet) -> Result<Array> {
    let (shape, length) = (rules::reduced(x.shape(), axes, true), x.count_over(axes));
    if x.size() == 0 {
        let ones = x.new_result(&shape, x.dtype())?;
        return ones.fill(1).map(|()| ones);
    }
    let order: Dims<_> = (axes.complement(x.ndim()).iter().chain(axes.iter())).collect();
    let rows = (x.view(x.layout().permuted(&order))).reshape(&[x.size() / length, length])?;
    rows.cumprod(1)?
        .slice_axis(1, -1..)?
        .copy()?
        .reshape(&shape)
}

fn norm_l2(x: &Array, axes: AxisSet) -> Result<Array> {
    tape::record_op(
        || Norm { axes },
        "norm",
        &[x],
        || root_of_squares(x, axes),
        |entry, norm| {
            entry.gradient(0, [x, norm], |output_grad, [x, norm]| {
                let of = |x| {
                    NORM_GRADIENT
                        .with(&[output_grad, x, norm].map(Arg::Array))?
                        .evaluate()
                };
                match x.dtype().is_complex() {
                    true => of(&x.real()?)?.complex(of(&x.imag()?)?),
                    false => of(x),
                }
            });
        },
    )
}

fn root_of_squares(x: &Array, axes: AxisSet) -> Result<Array> {
    let wide = x.dtype().promote(DType::F64);
    let fold = |op: &'static ElementwiseOp, args, combine| {
        let call = op.typed(args, Types::all(wide).giving(DType::F64));
        call.reduce(combine, axes)
    };
    let args = [Arg::Array(x)];
    if x.dtype() != wide || x.size() == 0 || x.is_sparse() {
        let root = fold(&SUM_OF_SQUARES, &args, Reduce::Sum)?.sqrt()?;
        return root.into_dtype(mean_dtype(x.dtype()).to_real());
    }
    // Squares of narrower dtypes are summed in `float64`, but this has no wider type. So very large or
    // small values are scaled first, by a power of two, which is exact.
    let size = if wide.is_complex() {
        &LARGEST_PART
    } else {
        &SUM_OF_ABS
    };
    let (largest, far) = (fold(size, &args, Reduce::Max)?, 2f64.powi(400));
    let scale = largest.gt(far)?.select(
        far * 2f64.powi(200),
        largest.lt(1.0 / far)?.select(2f64.powi(-600), 1.0)?,
    )?;
    let args = [Arg::Array(x), Arg::Array(&scale)];
    let call = SUM_OF_SCALED_SQUARES.typed(&args, Types::all(wide).giving(DType::F64));
    call.reduce(Reduce::Sum, axes)?.sqrt()?.mul(&scale)
}

impl Array {
    /// The variance: the squared deviations from the mean, divided by their number less `ddof`.
    ///
    /// ```
    /// # use ndweave_array::*;
    /// let a = Array::from_slice(&[1., 5.], &[2])?;
    /// assert_eq!((a.var(.., 1)?.item::<f64>()?, a.std(.., 0)?.item::<f64>()?), (8.0, 2.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn var(&self, axes: impl Into<Axes>, ddof: usize) -> Result<Self> {
        self.reduction("var", &axes.into(), |axes| {
            self.wide_variance(axes, ddof)?
                .into_dtype(mean_dtype(self.dtype()).to_real())
        })
    }

    /// The standard deviation. See [`Array::var`].
    pub fn std(&self, axes: impl Into<Axes>, ddof: usize) -> Result<Self> {
        self.reduction("std", &axes.into(), |axes| {
            DEVIATION
                .with(&[Arg::Array(&self.wide_variance(axes, ddof)?)])?
                .evaluate()?
                .into_dtype(mean_dtype(self.dtype()).to_real())
        })
    }
}
