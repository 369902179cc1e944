//! Reductions, and the normalisations that are built on them.

use ndweave_array::elementwise::Arg;
use ndweave_array::nn::masked_softmax;
use ndweave_array::{Array, Axes, sparse, with_device};
use ndweave_layout::{AxisSet, DType, Result, ensure, resolve_axis, rules};
use smallvec::smallvec;

use super::{DATA, Ints};
use crate::arithmetic::DIVIDE;
use crate::attribute::attributes;
use crate::legacy::at_least_one_axis;
use crate::operator::define;
use crate::{Arity, Meta, Operator};

attributes! {
    Reduce { axis: Option<Ints> = "None", keepdims: bool = "False", exclude: bool = "False" }
    Spread { axis: Option<Ints> = "None", keepdims: bool = "False", ddof: usize = "0" }
    Norm { ord: i64 = "2", axis: Option<Ints> = "None", out_dtype: Option<DType> = "None", keepdims: bool = "False" }
    Moments { axes: Option<Ints> = "None", keepdims: bool = "False" }
    Softmax { axis: isize = "-1", temperature: Option<f64> = "None", dtype: Option<DType> = "None", use_length: bool = "False" }
}

/// No axes means all of them, with or without `exclude`.
fn axis_set(axis: &Option<Ints>, exclude: bool, rank: usize) -> Result<AxisSet> {
    let Some(axes) = axis.as_ref().filter(|axes| !axes.is_empty()) else {
        return Ok(AxisSet::all(rank));
    };
    AxisSet::resolve(axes, rank).map(|set| if exclude { set.complement(rank) } else { set })
}

fn axes(axis: &Option<Ints>, exclude: bool, array: &Array) -> Result<Axes> {
    let axes: Ints = axis_set(axis, exclude, array.ndim())?
        .iter()
        .map(|axis| axis as isize)
        .collect();
    Ok(Axes::from(&axes[..]).keepdims())
}

fn reduced(x: &Meta, axis: &Option<Ints>, exclude: bool, keepdims: bool) -> Result<Meta> {
    x.reshaped(|dims| {
        Ok(at_least_one_axis(rules::reduced(
            dims,
            axis_set(axis, exclude, dims.len())?,
            keepdims,
        )))
    })
}

/// A total keeps its dtype, unless that is `bool`.
pub(super) fn total_dtype(dtype: DType) -> DType {
    if dtype == DType::Bool {
        DType::I64
    } else {
        dtype
    }
}

/// For results that no integer can hold.
fn float_dtype(dtype: DType) -> DType {
    match dtype.size() {
        _ if dtype.is_float() => dtype,
        1 | 2 => DType::F32,
        _ => DType::F64,
    }
}

fn mean(x: &Array, axes: Axes) -> Result<Array> {
    if !x.dtype().is_integer() {
        return x.mean(axes);
    }
    // In integers, since a float would round a large total.
    let total = x.sum(axes)?;
    let count = x.size().checked_div(total.size()).unwrap_or(0);
    DIVIDE.apply(Arg::Array(&total), Arg::Scalar(count.into()), Some(&total))?;
    Ok(total)
}

fn reduction(
    names: &'static [&'static str],
    summary: &'static str,
    dtype: fn(DType) -> DType,
    run: fn(&Array, Axes) -> Result<Array>,
) -> Operator {
    define(names, DATA, summary).method().sparse().one(
        move |a: &Reduce, x| Ok(reduced(&x[0], &a.axis, a.exclude, a.keepdims)?.retyped(dtype)),
        move |a, x, _| run(x[0], axes(&a.axis, a.exclude, x[0])?),
    )
}

fn spread_rule(a: &Spread, x: &[Meta]) -> Result<Meta> {
    Ok(reduced(&x[0], &a.axis, false, a.keepdims)?.retyped(float_dtype))
}

impl Norm {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(
            matches!(self.ord, 1 | 2),
            Value,
            "`ord` must be 1 or 2, not {}",
            self.ord
        );
        let meta = reduced(&x[0], &self.axis, false, self.keepdims)?;
        let meta = meta.retyped(if self.ord == 1 {
            total_dtype
        } else {
            float_dtype
        });
        Ok(Meta {
            dtype: self.out_dtype.or(meta.dtype),
            ..meta
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let dtype = self
            .out_dtype
            .map_or(x[0].dtype(), |wanted| wanted.promote(x[0].dtype()));
        let (x, axes) = (
            x[0].clone().into_dtype(dtype)?,
            axes(&self.axis, false, x[0])?,
        );
        if self.ord == 1 {
            x.norm_l1(axes)
        } else {
            x.norm_l2(axes)
        }
    }
}

impl Softmax {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        ensure!(
            !self.use_length || x.len() == 2,
            Value,
            "`use_length` needs a `length` array, which only softmax takes"
        );
        let meta = x[0].reshaped(|dims| {
            let others = rules::reduced(dims, AxisSet::resolve(&[self.axis], dims.len())?, false);
            if let Some(lengths) = x.get(1).and_then(|lengths| lengths.shape.dims()) {
                rules::same(
                    &at_least_one_axis(others),
                    &at_least_one_axis(lengths.into()),
                )?;
            }
            Ok(dims.into())
        })?;
        Ok(Meta {
            dtype: self.dtype.or(meta.dtype.map(float_dtype)),
            ..meta
        })
    }

    /// The scores, in the dtype to compute in.
    fn scores(&self, x: &Array) -> Result<Array> {
        let dtype = float_dtype(
            self.dtype
                .map_or(x.dtype(), |wanted| wanted.promote(x.dtype())),
        );
        match self.temperature {
            Some(temperature) => x.clone().into_dtype(dtype.wide())?.div(temperature),
            None => x.clone().into_dtype(dtype),
        }
    }

    fn run(&self, x: &[&Array], shape: &[usize]) -> Result<Array> {
        let scores = self.scores(x[0])?;
        let Some(lengths) = x.get(1) else {
            return scores.softmax(self.axis);
        };
        let axis = AxisSet::default().with(resolve_axis(self.axis, shape.len())?);
        let along = rules::reduced(shape, axis.complement(shape.len()), true);
        let positions = with_device(scores.device(), || {
            Array::arange(0, rules::size(&along), 1, DType::I64)
        })?;
        let is_used = positions
            .reshape(&along)?
            .lt(lengths.reshape(&rules::reduced(shape, axis, true))?)?;
        masked_softmax(&scores, &is_used, self.axis)
    }
}

pub(super) fn definitions() -> Vec<Operator> {
    let same = |dtype| dtype;
    let mean_dtype = |dtype| {
        if dtype == DType::Bool {
            DType::F32
        } else {
            dtype
        }
    };
    vec![
        reduction(&["sum", "sum_axis"], "The sum over `axis`, or with `exclude` over all other axes.", total_dtype, Array::sum),
        reduction(&["prod"], "The product over `axis`.", total_dtype, Array::prod),
        reduction(&["nansum"], "The sum over `axis`, with NaN counted as 0.", total_dtype, Array::nansum),
        reduction(&["nanprod"], "The product over `axis`, with NaN counted as 1.", total_dtype, Array::nanprod),
        reduction(&["mean"], "The mean over `axis`, truncated for integers.", mean_dtype, mean),
        reduction(&["max", "max_axis"], "The greatest value over `axis`, or NaN.", same, Array::max),
        reduction(&["min", "min_axis"], "The least value over `axis`, or NaN.", same, Array::min),
        reduction(&["any"], "Whether any value over `axis` is not zero.", |_| DType::Bool, Array::any),
        reduction(&["all"], "Whether no value over `axis` is zero.", |_| DType::Bool, Array::all),
        define(&["var"], DATA, "The variance over `axis`, with `ddof` taken from the divisor.")
            .method()
            .example("x, axis=0", "[1.0, 1.0]").one(spread_rule, |a, x, _| x[0].var(axes(&a.axis, false, x[0])?, a.ddof)),
        define(&["std"], DATA, "The standard deviation over `axis`, with `ddof` taken from the divisor.")
            .method()
            .example("x, axis=0", "[1.0, 1.0]").one(spread_rule, |a, x, _| x[0].std(axes(&a.axis, false, x[0])?, a.ddof)),
        define(&["norm"], DATA, "The L1 or L2 norm of the elements over `axis`.").method().sparse().example("x, ord=1, axis=1", "[3.0, 7.0]").one(Norm::rule, Norm::run),
        define(&["_square_sum"], DATA, "The sum of the squares over `axis`. A sparse array has a sparse gradient.").sparse().one(
            |a: &Reduce, x| Ok(reduced(&x[0], &a.axis, a.exclude, a.keepdims)?.retyped(total_dtype)),
            |a, x, _| sparse::sum_of_squares(x[0], axis_set(&a.axis, a.exclude, x[0].ndim())?, a.keepdims),
        ),
        define(&["moments"], DATA, "The mean and the variance over `axes`.").example("x, axes=0", "[[2.0, 3.0], [1.0, 1.0]]").several(
            |a: &Moments, x| Ok(smallvec![reduced(&x[0], &a.axes, false, a.keepdims)?.retyped(float_dtype); 2]),
            |a, x| {
                let axes = axes(&a.axes, false, x[0])?;
                Ok(smallvec![x[0].mean(axes.clone())?, x[0].var(axes, 0)?])
            },
        ),
        define(&["softmax"], &["data", "length"], "`exp(data / temperature)`, scaled to sum to 1 along `axis`. Positions from `length` on give 0.")
            .method()
            .arity(Arity::Optional(1))
            .one(Softmax::rule, Softmax::run),
        define(&["log_softmax"], DATA, "The logarithm of `softmax`, accurate where that is tiny.")
            .method()
            .one(Softmax::rule, |a, x, _| a.scores(x[0])?.log_softmax(a.axis)),
        define(&["softmin"], DATA, "The `softmax` of the negated values.")
            .method()
            .one(Softmax::rule, |a, x, _| a.scores(x[0])?.neg()?.softmax(a.axis)),
    ]
}
