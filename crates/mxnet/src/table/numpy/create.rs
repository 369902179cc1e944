//! Operators that make an array from attributes, or from the shape of another.

use std::f64::consts::TAU;

use ndweave_array::Array;
use ndweave_layout::{DType, Device, Dim, Extent, Result, Scalar, Shape, Tuple, error, rules};
use smallvec::smallvec;

use super::A;
use crate::attribute::attributes;
use crate::operator::define;
use crate::table::DATA;
use crate::table::create::on;
use crate::{Meta, Operator};

attributes! {
    Eye { rows as "N": usize, columns as "M": Option<usize> = "None", k: i64 = "0", ctx: Option<Device> = "None", dtype: DType = "float32" }
    Identity { shape: Shape, ctx: Option<Device> = "None", dtype: DType = "float32" }
    FullLike { fill_value: Scalar, ctx: Option<Device> = "None", dtype: Option<DType> = "None" }
    Indices { dimensions: Shape, dtype: DType = "int32", ctx: Option<Device> = "None" }
    Logspace { start: f64, stop: f64, num: usize, endpoint: bool = "True", base: f64 = "10", ctx: Option<Device> = "None", dtype: DType = "float32" }
    Window { length as "M": isize, ctx: Option<Device> = "None", dtype: DType = "float32" }
}

impl Identity {
    fn order(&self) -> Result<usize> {
        match self.shape[..] {
            [rows, columns] if rows == columns => Ok(rows),
            _ => Err(error!(
                Shape,
                "`shape` must be square, not {}",
                Tuple(&self.shape)
            )),
        }
    }
}

impl Indices {
    fn run(&self, shape: &[usize]) -> Result<Array> {
        let (extents, result) = (&self.dimensions, Array::empty(shape, self.dtype)?);
        for (axis, &extent) in extents.iter().enumerate().filter(|_| result.size() > 0) {
            let mut upright = vec![1; extents.len()];
            upright[axis] = extent;
            result
                .at(axis as i64)?
                .assign(Array::arange(0, extent, 1, DType::I64)?.reshape(&upright)?)?;
        }
        Ok(result)
    }
}

/// A window that is a sum of cosines. Term `k` has `k` periods, and its weight is `weights[k]`.
fn window(
    names: &'static [&'static str],
    summary: &'static str,
    weights: &'static [f64],
) -> Operator {
    define(names, &[], summary).one(
        |a: &Window, _| Ok(Meta::known(&[a.length.max(0) as usize], a.dtype)),
        move |a, _, shape| {
            on(a.ctx, || {
                if shape[0] == 1 {
                    return Array::ones(shape, a.dtype);
                }
                let angles = Array::linspace(0.0, TAU, shape[0], true, DType::F64)?;
                let add = |sum: Array, (periods, &weight): (i32, &f64)| {
                    sum.add(angles.mul(periods)?.cos()?.mul(weight)?)
                };
                (0..).zip(weights).try_fold(angles.zeros_like()?, add)
            })
        },
    )
}

fn diagonal_indices_rule(_: &(), x: &[Meta]) -> Result<Meta> {
    let meta = x[0].reshaped(|dims| {
        let length = dims
            .iter()
            .try_fold(Dim::UNKNOWN, |all, &next| all.unify(next));
        let length = length.filter(|_| dims.len() > 1).ok_or_else(|| {
            error!(
                Shape,
                "it needs two or more axes of one length, not the shape {}",
                Tuple(dims)
            )
        })?;
        Ok(smallvec![dims.len().into(), length])
    })?;
    Ok(meta.of(DType::I64))
}

pub(super) fn definitions() -> Vec<Operator> {
    vec![
        define(&["_npi_eye"], &[], "NumPy's `eye`.").one(
            |a: &Eye, _| Ok(Meta::known(&[a.rows, a.columns.unwrap_or(a.rows)], a.dtype)),
            |a, _, shape| on(a.ctx, || Array::eye(shape[0], shape[1], a.k, a.dtype)),
        ),
        define(&["_npi_identity"], &[], "NumPy's `identity`.").one(
            |a: &Identity, _| Ok(Meta::known(&[a.order()?; 2], a.dtype)),
            |a, _, shape| on(a.ctx, || Array::eye(shape[0], shape[1], 0, a.dtype)),
        ),
        define(&["_npi_full_like"], A, "NumPy's `full_like`.").one(
            |a: &FullLike, x| {
                Ok(Meta {
                    dtype: a.dtype.or(x[0].dtype),
                    ..x[0].clone()
                })
            },
            |a, x, shape| {
                on(a.ctx, || {
                    Array::full(shape, a.fill_value, a.dtype.unwrap_or(x[0].dtype()))
                })
            },
        ),
        define(&["_npi_indices"], &[], "NumPy's `indices`.").one(
            |a: &Indices, _| {
                Ok(Meta::known(
                    &rules::inserted(&a.dimensions, 0, a.dimensions.len())?,
                    a.dtype,
                ))
            },
            |a, _, shape| on(a.ctx, || a.run(shape)),
        ),
        define(&["_npi_logspace"], &[], "NumPy's `logspace`.").one(
            |a: &Logspace, _| Ok(Meta::known(&[a.num], a.dtype)),
            |a, _, _| {
                on(a.ctx, || {
                    Array::full(&[], a.base, DType::F64)?.pow(Array::linspace(
                        a.start,
                        a.stop,
                        a.num,
                        a.endpoint,
                        DType::F64,
                    )?)
                })
            },
        ),
        window(&["_npi_hanning"], "NumPy's `hanning`.", &[0.5, -0.5]),
        window(&["_npi_hamming"], "NumPy's `hamming`.", &[0.54, -0.46]),
        window(
            &["_npi_blackman"],
            "NumPy's `blackman`.",
            &[0.42, -0.5, 0.08],
        ),
        define(
            &["_npi_diag_indices_from"],
            DATA,
            "NumPy's `diag_indices_from`, with a row for each axis.",
        )
        .one(diagonal_indices_rule, |_, _, shape| {
            Array::arange(0, shape[1], 1, DType::I64)?.broadcast_to(shape)
        }),
    ]
}
