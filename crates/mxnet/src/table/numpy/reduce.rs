//! Reductions and statistics. Unlike the older ones, they can leave no axes.

use ndweave_array::ops::stats::average_and_total;
use ndweave_array::{Array, Axes, QuantileMethod, UniqueOptions, autograd, with_device};
use ndweave_layout::{AxisSet, DType, Dim, Dims, Result, Tuple, ensure, rules};
use smallvec::smallvec;

use super::{A, common, float, require, values_of};
use crate::attribute::{attributes, choices};
use crate::operator::{Metas, define};
use crate::table::order::{along, along_rule};
use crate::table::reduce::total_dtype;
use crate::table::{DATA, Ints};
use crate::{Arity, Meta, Operator, Outputs};

choices! {
    Interpolation { Higher = "higher", Linear = "linear", Lower = "lower", Midpoint = "midpoint", Nearest = "nearest" }
}

attributes! {
    Total { axis: Option<Ints> = "None", dtype: Option<DType> = "None", keepdims: bool = "False", initial: Option<f64> = "None" }
    Extreme { axis: Option<Ints> = "None", keepdims: bool = "False", initial: Option<f64> = "None" }
    Truth { axis: Option<Ints> = "None", keepdims: bool = "False" }
    Spread { axis: Option<Ints> = "None", dtype: Option<DType> = "None", ddof: usize = "0", keepdims: bool = "False" }
    Position { axis: Option<isize> = "None", keepdims: bool = "False" }
    Average { axis: Option<Ints> = "None", returned: bool = "False", weighted: bool = "True" }
    Percentile { axis: Option<Ints> = "None", interpolation: Interpolation = "linear", keepdims: bool = "False", q_scalar: Option<f64> = "None" }
    Unique { return_index: bool = "False", return_inverse: bool = "False", return_counts: bool = "False", axis: Option<isize> = "None" }
    Bincount { minlength: usize = "0", has_weights: bool = "False" }
    Constraint { msg: String = "Constraint violated." }
}

type Names = &'static [&'static str];

pub(super) fn axes(axis: &Option<Ints>) -> Axes {
    axis.as_deref().map_or(Axes::from(..), Axes::from)
}

pub(super) fn reduced(x: &Meta, axis: Option<&[isize]>, keepdims: bool) -> Result<Meta> {
    x.reshaped(|dims| {
        let all = Ok(AxisSet::all(dims.len()));
        let axes = axis.map_or(all, |axes| AxisSet::resolve(axes, dims.len()))?;
        Ok(rules::reduced(dims, axes, keepdims))
    })
}

fn check_initial(initial: Option<f64>) -> Result<()> {
    ensure!(
        initial.is_none(),
        Value,
        "`initial` must be None; combine it with the result instead"
    );
    Ok(())
}

fn converted(x: &Array, dtype: Option<DType>) -> Result<Array> {
    x.clone().into_dtype(dtype.unwrap_or(x.dtype()))
}

fn total(
    names: Names,
    summary: &'static str,
    dtype: fn(DType) -> DType,
    run: fn(&Array, Axes) -> Result<Array>,
) -> Operator {
    define(names, A, summary).one(
        move |a: &Total, x| {
            check_initial(a.initial)?;
            let dtype = a.dtype.or(x[0].dtype.map(dtype));
            reduced(&x[0], a.axis.as_deref(), a.keepdims).map(|meta| Meta { dtype, ..meta })
        },
        move |a, x, _| run(&converted(x[0], a.dtype)?, axes(&a.axis)),
    )
}

fn extreme(
    names: Names,
    summary: &'static str,
    run: fn(&Array, Axes) -> Result<Array>,
) -> Operator {
    define(names, A, summary).one(
        |a: &Extreme, x| {
            check_initial(a.initial).and(reduced(&x[0], a.axis.as_deref(), a.keepdims))
        },
        move |a, x, _| run(x[0], axes(&a.axis)),
    )
}

fn truth(names: Names, summary: &'static str, run: fn(&Array, Axes) -> Result<Array>) -> Operator {
    define(names, DATA, summary).one(
        |a: &Truth, x| Ok(reduced(&x[0], a.axis.as_deref(), a.keepdims)?.of(DType::Bool)),
        move |a, x, _| run(x[0], axes(&a.axis)),
    )
}

fn spread(
    names: Names,
    summary: &'static str,
    run: fn(&Array, Axes, usize) -> Result<Array>,
) -> Operator {
    define(names, A, summary).one(
        |a: &Spread, x| {
            let dtype = a.dtype.or(x[0].dtype.map(float));
            reduced(&x[0], a.axis.as_deref(), a.keepdims).map(|meta| Meta { dtype, ..meta })
        },
        move |a, x, _| {
            let wider = a.dtype.map(|wanted| wanted.promote(x[0].dtype()));
            run(&converted(x[0], wider)?, axes(&a.axis), a.ddof)
        },
    )
}

impl Position {
    /// As in NumPy, an array with no axes may be asked for its first or its last.
    fn axis_of(&self, rank: Option<usize>) -> Option<isize> {
        self.axis
            .filter(|axis| !matches!((rank, axis), (Some(0), -1 | 0)))
    }
}

fn position(
    names: Names,
    summary: &'static str,
    find: fn(&Array, isize) -> Result<Array>,
) -> Operator {
    define(names, DATA, summary).one(
        |a: &Position, x| {
            let axis = a.axis_of(x[0].shape.dims().map(<[_]>::len));
            Ok(reduced(&x[0], axis.as_ref().map(std::slice::from_ref), a.keepdims)?.of(DType::I64))
        },
        move |a, x, _| {
            along(x[0], a.axis_of(Some(x[0].ndim()))).and_then(|(x, axis)| find(&x, axis))
        },
    )
}

/// Checks that an optional second input is there exactly if an attribute says so.
fn check_second(x: &[Meta], name: &str, is_needed: bool) -> Result<()> {
    let verb = if is_needed { "need" } else { "rule out" };
    ensure!(
        is_needed == (x.len() == 2),
        Argument,
        "its attributes {verb} the input `{name}`"
    );
    Ok(())
}

impl Average {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        check_second(x, "weights", self.weighted)?;
        let shape = reduced(&x[0], self.axis.as_deref(), false)?.shape;
        let dtype = common(x).map(float);
        Ok(smallvec![Meta { shape, dtype }; 1 + usize::from(self.returned)])
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        let weights = x
            .get(1)
            .map_or_else(|| x[0].ones_like(), |&it| Ok(it.clone()))?;
        let [average, total] = average_and_total(x[0], &weights, axes(&self.axis))?;
        let total = self
            .returned
            .then(|| total.broadcast_to(average.shape())?.copy());
        [Ok(average)].into_iter().chain(total).collect()
    }
}

impl Percentile {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        check_second(x, "q", self.q_scalar.is_none())?;
        let each = reduced(&x[0], self.axis.as_deref(), self.keepdims)?.retyped(float);
        match x.get(1) {
            Some(q) => each.reshaped_with(q, |each, q| Ok(q.iter().chain(each).copied().collect())),
            None => Ok(each),
        }
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let percents = self
            .q_scalar
            .map_or_else(|| values_of(x[1]), |q| Ok(vec![q]))?;
        ensure!(
            percents.iter().all(|it| (0.0..=100.0).contains(it)),
            Value,
            "percentiles must lie from 0 to 100, unlike {}",
            Tuple(&percents)
        );
        let method = match self.interpolation {
            Interpolation::Higher => QuantileMethod::Higher,
            Interpolation::Linear => QuantileMethod::Linear,
            Interpolation::Lower => QuantileMethod::Lower,
            Interpolation::Midpoint => QuantileMethod::Midpoint,
            Interpolation::Nearest => QuantileMethod::Nearest,
        };
        let shares: Vec<_> = percents.iter().map(|it| it / 100.0).collect();
        x[0].quantiles(&shares, axes(&self.axis), method)
    }
}

/// A vector whose length depends on the data.
fn some(dtype: Option<DType>) -> Meta {
    let shape = Dims::from_elem(Dim::UNKNOWN, 1).into();
    Meta { shape, dtype }
}

impl Unique {
    fn rule(&self, x: &[Meta]) -> Result<Metas> {
        let (values, _) = along_rule(&x[0], self.axis, |_| Ok(Dim::UNKNOWN))?;
        let wanted = [self.return_index, self.return_inverse, self.return_counts];
        let others = wanted
            .into_iter()
            .filter(|&it| it)
            .map(|_| some(Some(DType::I64)));
        Ok([values].into_iter().chain(others).collect())
    }

    fn run(&self, x: &[&Array]) -> Result<Outputs> {
        // Rows that no memory could hold are refused, before a sort is issued for each column.
        x[0].allocate()?;
        let found = autograd::constant(x[0])?.unique_with(UniqueOptions {
            axis: self.axis,
            distinct_nans: true,
            indices: self.return_index,
            inverse: self.return_inverse,
            counts: self.return_counts,
        })?;
        let others = [found.indices, found.inverse, found.counts]
            .into_iter()
            .flatten();
        let others = others.map(|it| it.reshape(&[it.size()]));
        [Ok(found.values)].into_iter().chain(others).collect()
    }
}

fn nonzero_rule(_: &(), x: &[Meta]) -> Result<Meta> {
    let axes = Dim(x[0].shape.dims().map(|dims| dims.len().max(1)));
    Ok(Meta {
        shape: Dims::from_slice(&[Dim::UNKNOWN, axes]).into(),
        dtype: Some(DType::I64),
    })
}

fn nonzero(_: &(), x: &[&Array], _: &[usize]) -> Result<Array> {
    let values = if x[0].ndim() == 0 {
        x[0].reshape(&[1])?
    } else {
        x[0].clone()
    };
    Array::stack(&values.nonzero()?, 1)
}

fn scalar_truth(like: &Array, truth: bool) -> Result<Array> {
    with_device(like.device(), || Array::full(&[], truth, DType::Bool))
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        total(
            &["_np_sum"],
            "NumPy's `sum`. Integers keep their dtype.",
            total_dtype,
            Array::sum,
        ),
        total(
            &["_np_prod", "_np_product"],
            "NumPy's `prod`. Integers keep their dtype.",
            total_dtype,
            Array::prod,
        ),
        total(&["_npi_mean"], "NumPy's `mean`.", float, Array::mean),
        extreme(&["_np_max", "_np_amax"], "NumPy's `max`.", Array::max),
        extreme(&["_np_min", "_np_amin"], "NumPy's `min`.", Array::min),
        truth(&["_np_all"], "NumPy's `all`.", Array::all),
        truth(&["_np_any", "_np_sometrue"], "NumPy's `any`.", Array::any),
        spread(&["_npi_std"], "NumPy's `std`.", Array::std),
        spread(&["_npi_var"], "NumPy's `var`.", Array::var),
        position(&["_npi_argmax"], "NumPy's `argmax`.", Array::argmax),
        position(&["_npi_argmin"], "NumPy's `argmin`.", Array::argmin),
        define(&["_npi_average"], &["a", "weights"], "NumPy's `average`.")
            .arity(Arity::Optional(1))
            .several(Average::rule, Average::run),
        define(
            &["_npi_percentile"],
            &["a", "q"],
            "NumPy's `percentile`, at `q` or at `q_scalar`.",
        )
        .arity(Arity::Optional(1))
        .one(Percentile::rule, Percentile::run),
        define(&["_npi_unique"], DATA, "NumPy's `unique`.").several(Unique::rule, Unique::run),
        define(
            &["_npi_bincount"],
            &["data", "weights"],
            "NumPy's `bincount`. The sums of weights keep their dtype.",
        )
        .arity(Arity::Optional(1))
        .one(
            |a: &Bincount, x| {
                check_second(x, "weights", a.has_weights)
                    .map(|()| some(x.get(1).map_or(Some(DType::I64), |it| it.dtype)))
            },
            |a, x, _| x[0].bincount(x.get(1).copied(), a.minlength),
        ),
        define(
            &["_npx_nonzero", "_npi_nonzero"],
            &["x"],
            "A row of coordinates for each value that is not zero.",
        )
        .one(nonzero_rule, nonzero),
        define(
            &["_npx_constraint_check"],
            &["input"],
            "True, if every value is true. Otherwise an error that says `msg`.",
        )
        .one(
            |_: &Constraint, _| Ok(Meta::known(&[], DType::Bool)),
            |a, x, _| require(|| Ok(x[0].clone()), &a.msg).and_then(|()| scalar_truth(x[0], true)),
        ),
        define(
            &["_npi_share_memory"],
            super::A_B,
            "NumPy's `may_share_memory`.",
        )
        .one(
            |_: &(), _| Ok(Meta::known(&[], DType::Bool)),
            |_, x, _| scalar_truth(x[0], x[0].overlaps(x[1])),
        ),
    ]
}
