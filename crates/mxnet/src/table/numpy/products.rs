//! Matrix products, contractions and polynomials.

use ndweave_array::Array;
use ndweave_array::ops::einsum::{Subscripts, einsum};
use ndweave_layout::{
    AxisSet, Dim, Dims, PartialShape, Result, Tuple, ensure, resolve_axis, rules,
};

use super::{A_B, common, of_all};
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::{DATA, Ints};
use crate::{Arity, Meta, Operator};

attributes! {
    Listed { a_axes_summed: Ints, b_axes_summed: Ints }
    Counted { axes: usize }
    Einsum { subscripts: Option<String> = "None", _order as "optimize": i64 = "0" }
}

/// `summed` gives, from the two ranks, the axes of each operand that are summed over.
fn contraction<A: crate::attribute::Attributes>(
    names: &'static [&'static str],
    summary: &'static str,
    summed: fn(&A, usize, usize) -> Result<[Ints; 2]>,
) -> Operator {
    define(names, A_B, summary).one(
        move |a: &A, x| {
            of_all(x, |shapes| {
                contracted(
                    shapes[0],
                    shapes[1],
                    summed(a, shapes[0].len(), shapes[1].len())?,
                )
            })
        },
        move |a, x, _| {
            let [left, right] = summed(a, x[0].ndim(), x[1].ndim())?;
            x[0].tensordot(x[1], &left, &right)
        },
    )
}

fn contracted(a: &[Dim], b: &[Dim], [left, right]: [Ints; 2]) -> Result<Dims<Dim>> {
    ensure!(
        left.len() == right.len(),
        Value,
        "the axes {} cannot be paired with {}",
        Tuple(&left),
        Tuple(&right)
    );
    for (&left, &right) in left.iter().zip(&right) {
        rules::contracted(
            a,
            resolve_axis(left, a.len())?,
            b,
            resolve_axis(right, b.len())?,
        )?;
    }
    let mut shape = rules::reduced(a, AxisSet::resolve(&left, a.len())?, false);
    shape.extend(rules::reduced(b, AxisSet::resolve(&right, b.len())?, false));
    Ok(shape)
}

impl Counted {
    fn summed(&self, left: usize, right: usize) -> Result<[Ints; 2]> {
        let count = self.axes;
        ensure!(
            count <= left.min(right),
            Shape,
            "cannot sum over {count} axes of arrays that have {left} and {right}"
        );
        Ok([
            (-(count as isize)..0).collect(),
            (0..count as isize).collect(),
        ])
    }
}

fn dot_axes(_: &(), left: usize, right: usize) -> Result<[Ints; 2]> {
    Ok(match left.min(right) {
        0 => Default::default(),
        _ => [-1, right.saturating_sub(2) as isize].map(|axis| Ints::from_elem(axis, 1)),
    })
}

impl Einsum {
    fn subscripts(&self) -> Result<Subscripts> {
        self.subscripts.as_deref().unwrap_or_default().parse()
    }

    fn rule(&self, x: &[Meta]) -> Result<Meta> {
        let subscripts = self.subscripts()?;
        let shapes: Option<Vec<_>> = x.iter().map(|it| it.shape.known()).collect();
        let shape =
            shapes.map(|it| subscripts.result_shape(&Vec::from_iter(it.iter().map(|it| &it[..]))));
        Ok(Meta {
            shape: shape
                .transpose()?
                .map_or(PartialShape::UNKNOWN, |it| it[..].into()),
            dtype: common(x),
        })
    }
}

fn polynomial_shape(shapes: &[&[Dim]]) -> Result<Dims<Dim>> {
    ensure!(
        shapes[0].len() == 1,
        Shape,
        "the coefficients must be a vector, not of the shape {}",
        Tuple(shapes[0])
    );
    Ok(shapes[1].into())
}

fn polyval(_: &(), x: &[&Array], _: &[usize]) -> Result<Array> {
    // Coefficients that no memory could hold are refused, before a step is issued for each.
    x[0].allocate()?;
    let add = |sum: Array, coefficient: Array| sum.mul(x[1])?.add(coefficient);
    x[0].axis_iter(0)?.try_fold(x[1].zeros_like()?, add)
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_npi_matmul"], A_B, "NumPy's `matmul`.").one(
            |_: &(), x| of_all(x, |it| rules::matmul(it[0], it[1])),
            |_, x, _| x[0].matmul(x[1]),
        ),
        contraction(&["_np_dot"], "NumPy's `dot`.", dot_axes),
        contraction(
            &["_npi_tensordot"],
            "NumPy's `tensordot`.",
            |a: &Listed, _, _| Ok([a.a_axes_summed.clone(), a.b_axes_summed.clone()]),
        ),
        contraction(
            &["_npi_tensordot_int_axes"],
            "NumPy's `tensordot`, over a number of axes.",
            Counted::summed,
        ),
        define(&["_npi_einsum"], DATA, "NumPy's `einsum`.")
            .arity(Arity::Variadic)
            .one(Einsum::rule, |a, x, _| einsum(&a.subscripts()?, x)),
        define(&["_npi_polyval"], &["p", "x"], "NumPy's `polyval`.")
            .one(|_: &(), x| of_all(x, polynomial_shape), polyval),
    ]
}
