//! The small operators of `contrib` that belong to no family.

use ndweave_array::elementwise::unary::SIGN;
use ndweave_array::nn::with_scaled_gradient;
use ndweave_array::ops::gather::Selection;
use ndweave_array::ops::product::count_sketch;
use ndweave_array::ops::reduce::working_dtype;
use ndweave_array::ops::shape::coordinates_along;
use ndweave_array::ops::stats::{Events, Hawkes};
use ndweave_array::sparse::fall_back;
use ndweave_array::{Array, IndexMode, Operand, autograd};
use ndweave_layout::{DType, Dim, Dims, Result, Scalar, ensure, resolve_axis, rules};
use smallvec::smallvec;

use super::elementwise::ROUND_HALF_AWAY;
use super::sequence::extents;
use super::{DATA, Ints, floats_of};
use crate::arithmetic;
use crate::attribute::attributes;
use crate::operator::{Metas, define};
use crate::{Meta, Operator, Outputs};

attributes! {
    IndexArray { axes: Option<Ints> = "None" }
    Quadratic { a: Scalar = "0", b: Scalar = "0", c: Scalar = "0" }
    Multiplier { scalar: f64 = "1", _is_int as "is_int": bool = "True" }
    CountSketch { out_dim: usize, _batch as "processing_batch_size": i64 = "32" }
}

fn alike<A>(_: &A, x: &[Meta]) -> Result<Meta> {
    Ok(x[0].clone())
}

impl IndexArray {
    fn axes(&self, rank: usize) -> Result<Dims<usize>> {
        match &self.axes {
            Some(axes) => axes.iter().map(|&axis| resolve_axis(axis, rank)).collect(),
            None => Ok((0..rank).collect()),
        }
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let meta =
            x[0].reshaped(|dims| rules::inserted(dims, -1, self.axes(dims.len())?.len().into()))?;
        Ok(meta.of(DType::I64))
    }
}

fn index_copy_rule(_: &(), x: &[Meta]) -> Result<Meta> {
    let [count] = extents(&x[1], "index_vector", "(rows,)")?;
    x[0].reshaped(|dims| {
        ensure!(
            !dims.is_empty(),
            Shape,
            "`old_tensor` has no axes, and so no rows"
        );
        x[2].expect(
            "new_tensor",
            &[&[count], &dims[1..]].concat(),
            Some("a row for each index"),
        )?;
        Ok(dims.into())
    })
}

fn index_copy(_: &(), x: &[&Array], _: &[usize]) -> Result<Array> {
    let result = x[0].copy()?;
    let rows = Selection::leading(&result, vec![x[1].clone()])?;
    rows.scatter("index_copy", Operand::from(x[2]).arg(), IndexMode::Checked)?;
    Ok(result)
}

impl Quadratic {
    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        if x[0].is_sparse() && self.c.to_f64() == 0.0 {
            return x[0].square()?.mul(self.a)?.add(x[0].mul(self.b)?);
        }
        let data = fall_back("quadratic", x[0])?;
        data.mul(data.mul(self.a)?.add(self.b)?)?.add(self.c)
    }
}

impl CountSketch {
    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        x[0].reshaped(|dims| {
            let last = resolve_axis(-1, dims.len())?;
            for (name, table) in ["h", "s"].into_iter().zip(&x[1..]) {
                let row = table.expect(
                    name,
                    &[1.into(), dims[last]],
                    Some("a value for each feature"),
                );
                row.or_else(|error| table.expect(name, &dims[last..], None).or(Err(error)))?;
            }
            rules::inserted(&dims[..last], -1, self.out_dim.into())
        })
    }

    fn run(&self, x: &[&Array], _: &[usize]) -> Result<Array> {
        let table = |at: usize| autograd::constant(x[at])?.reshape(&[x[at].size()]);
        count_sketch(x[0], &table(1)?, &table(2)?, self.out_dim)
    }
}

const HAWKES: &[&str] = &[
    "lda",
    "alpha",
    "beta",
    "state",
    "lags",
    "marks",
    "valid_length",
    "max_time",
];

fn hawkes_rule(_: &(), x: &[Meta]) -> Result<Metas> {
    let [batch, kinds] = extents(&x[0], "lda", "(batch, marks)")?;
    let [_, steps] = extents(&x[4], "lags", "(batch, steps)")?;
    let (state, events) = ([batch, kinds], [batch, steps]);
    let shapes: [&[Dim]; 8] = [
        &state,
        &[kinds],
        &[kinds],
        &state,
        &events,
        &events,
        &[batch],
        &[batch],
    ];
    for ((name, input), shape) in HAWKES.iter().zip(x).zip(shapes) {
        input.expect(name, shape, None)?;
    }
    x[5].demand_dtype(Some(DType::I32));
    Ok(smallvec![
        floats_of(&[batch], &x[0]),
        floats_of(&state, &x[0])
    ])
}

fn hawkes(_: &(), x: &[&Array]) -> Result<Outputs> {
    let dtype = working_dtype(x[0].dtype());
    let fixed = |at: usize| autograd::constant(x[at])?.into_dtype(dtype);
    let process = Hawkes {
        background: &x[0].cast(dtype)?,
        branching: &x[1].cast(dtype)?,
        decay: &x[2].cast(dtype)?,
    };
    let events = Events {
        lags: &fixed(4)?,
        kinds: x[5],
        lengths: x[6],
        durations: &fixed(7)?,
    };
    let [likelihood, state] = process.log_likelihood(&fixed(3)?, events)?;
    Ok(smallvec![likelihood, state.stop_gradient()?])
}

pub(super) fn definitions() -> Vec<Operator> {
    let straight_through = |names: &'static [&'static str], op, summary| {
        define(names, DATA, summary)
            .sparse()
            .one(alike::<()>, move |_, x, _| {
                let step = || Ok(arithmetic::unary(op, x[0], None)?.expect("there is no `out`"));
                with_scaled_gradient(names[0], x[0], 1.0, step)
            })
    };
    vec![
        define(&["_contrib_index_array"], DATA, "The coordinates of each element along `axes`, or along all, in a new last axis.")
            .example("x[0]", "[[0], [1]]")
            .one(IndexArray::rule, |a, x, _| coordinates_along(x[0].shape(), &a.axes(x[0].ndim())?)),
        define(&["_contrib_index_copy"], &["old_tensor", "index_vector", "new_tensor"], "A copy of `old_tensor`, with the rows of `new_tensor` at the positions in `index_vector`.")
            .example("x, nd.array([1]), nd.zeros((1, 2))", "[[1.0, 2.0], [0.0, 0.0]]").one(index_copy_rule, index_copy),
        define(&["_contrib_quadratic"], DATA, "`a * data**2 + b * data + c`.")
            .sparse()
            .example("x, a=1, b=2, c=3", "[[6.0, 11.0], [18.0, 27.0]]").one(alike, Quadratic::run),
        define(&["_contrib_gradientmultiplier"], DATA, "A copy, whose gradient is multiplied by `scalar` on its way back.")
            .one(alike, |a: &Multiplier, x, _| with_scaled_gradient("gradientmultiplier", x[0], a.scalar, || x[0].copy())),
        straight_through(&["_contrib_round_ste", "_sparse__contrib_round_ste"], &ROUND_HALF_AWAY, "`round`, through which the gradient passes unchanged."),
        straight_through(&["_contrib_sign_ste", "_sparse__contrib_sign_ste"], &SIGN, "`sign`, through which the gradient passes unchanged."),
        define(&["_contrib_count_sketch"], &["data", "h", "s"], "Maps the last axis to `out_dim` buckets. Feature `i` is multiplied by `s[i]` and added to the bucket `h[i]`.")
            .example("x, nd.array([[2, 0]]), nd.array([[1, -1]]), out_dim=3", "[[-2.0, 0.0, 1.0], [-4.0, 0.0, 3.0]]").one(CountSketch::rule, CountSketch::run),
        define(&["_contrib_hawkesll"], HAWKES,
            "The log-likelihood of each sequence of events under Hawkes processes, and their memory at `max_time`. A mark's rate is `lda + alpha * beta * memory`. \
             Its memory starts as `state`, grows by 1 at each of its events, and falls at the rate `beta`. The likelihood has gradients for `lda`, `alpha` and `beta`.")
            .example("nd.ones((1, 1)), nd.zeros(1), nd.zeros(1), nd.zeros((1, 1)), x[:1], nd.zeros((1, 2)), nd.array([2]), nd.array([5])", "[[-5.0], [[2.0]]]").several(hawkes_rule, hawkes),
    ]
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const SAMPLES: &[super::tests::Sample] = &[
    ("_contrib_index_copy", &[&[5, 3], &[2], &[2, 3]], ""),
    ("_contrib_count_sketch", &[&[5, 3], &[1, 3], &[1, 3]], "out_dim=4"),
    ("_contrib_hawkesll", &[&[2, 3], &[3], &[3], &[2, 3], &[2, 4], &[2, 4], &[2], &[2]], ""),
];
